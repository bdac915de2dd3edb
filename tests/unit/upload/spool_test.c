/* Tests the file lifecycle and the size limit of a spool directory. */
#include "upload/spool.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/thread_pool.h"
#include "support/test.h"

constexpr uint64_t INTERVAL_SIZE_BYTES = 100;
constexpr uint64_t NO_SIZE_LIMIT = UINT64_MAX;

struct fixture {
	char *directory;
	struct spool *spool;
};

static struct error *open_spool(struct spool **ret, const char *directory,
				uint64_t size_limit_bytes)
{
	struct spool_options options = {
		.directory_path = directory,
		.size_limit_bytes = size_limit_bytes,
		.creates_unsent_markers = true,
	};

	return spool_create(&options, ret);
}

static struct fixture create_fixture(uint64_t size_limit_bytes)
{
	struct fixture fixture = { .directory = temp_directory_create() };

	assert_ok(open_spool(&fixture.spool, fixture.directory, size_limit_bytes));
	return fixture;
}

static void free_fixture(struct fixture *fixture)
{
	spool_destroy(fixture->spool);
	temp_directory_remove(fixture->directory);
}
#define AUTO_FIXTURE AUTO(free_fixture)

/* Begins the interval that starts at `realtime_ms` and writes its content. */
static struct error *write_temporary_file(struct spool *spool, uint64_t realtime_ms)
{
	static const uint8_t content[INTERVAL_SIZE_BYTES] = {};
	int interval_fd;

	TRY(spool_begin_interval(spool, realtime_ms * NS_PER_MS, &interval_fd));
	return file_write_all(interval_fd, content, sizeof(content));
}

static struct error *write_interval(struct spool *spool, uint64_t realtime_ms)
{
	TRY(write_temporary_file(spool, realtime_ms));
	return spool_end_interval(spool);
}

/* Returns the file name for `realtime_ms`, which is below 1000. The caller frees it. */
static char *format_interval_name(uint64_t realtime_ms)
{
	return xasprintf("19700101T000000.%03uZ.sonde", (unsigned)realtime_ms);
}

/* Asserts that `names` has `count` consecutive times from `first_realtime_ms`, and frees it. */
static void assert_interval_names(string_vec names, uint64_t first_realtime_ms, size_t count)
{
	assert_int_equal(names.count, count);
	for (size_t index = 0; index < count; index++) {
		AUTO_FREE char *expected = format_interval_name(first_realtime_ms + index);

		assert_string_equal(names.items[index], expected);
	}
	string_vec_free(&names);
}

static size_t count_files(const struct fixture *fixture, const char *pattern)
{
	AUTO_STRING_VEC string_vec names = file_list_directory(fixture->directory, pattern);

	return names.count;
}

TEST(interval_is_listed_as_unsent_from_its_end_until_marked_sent)
{
	AUTO_FIXTURE struct fixture fixture = create_fixture(NO_SIZE_LIMIT);
	AUTO_FREE char *name = format_interval_name(5);

	assert_ok(write_temporary_file(fixture.spool, 5));
	assert_interval_names(spool_list_unsent(fixture.spool), 0, 0);
	assert_ok(spool_end_interval(fixture.spool));
	assert_interval_names(spool_list_unsent(fixture.spool), 5, 1);
	spool_mark_sent(fixture.spool, name);
	assert_interval_names(spool_list_unsent(fixture.spool), 0, 0);
	assert_interval_names(file_list_directory(fixture.directory, "1970*"), 5, 1);
}

TEST(marker_without_committed_file_is_not_listed)
{
	AUTO_FIXTURE struct fixture fixture = create_fixture(NO_SIZE_LIMIT);
	AUTO_FREE char *name = format_interval_name(5);

	assert_ok(write_temporary_file(fixture.spool, 5));
	temp_directory_run_command(fixture.directory, "touch %s.unsent", name);
	assert_interval_names(spool_list_unsent(fixture.spool), 0, 0);
}

TEST(repeated_or_decreasing_start_times_give_increasing_names)
{
	AUTO_FIXTURE struct fixture fixture = create_fixture(NO_SIZE_LIMIT);

	assert_ok(write_interval(fixture.spool, 500));
	assert_ok(write_interval(fixture.spool, 500));
	assert_ok(write_interval(fixture.spool, 20));
	assert_interval_names(spool_list_unsent(fixture.spool), 500, 3);
}

TEST(size_limit_removes_oldest_intervals_and_no_other_files)
{
	AUTO_FIXTURE struct fixture fixture = create_fixture(4 * INTERVAL_SIZE_BYTES);

	temp_directory_run_command(fixture.directory, "head -c 1000 /dev/zero >0.sonde");
	for (uint64_t realtime_ms = 1; realtime_ms <= 5; realtime_ms++)
		assert_ok(write_interval(fixture.spool, realtime_ms));
	/* The limit includes space for the next interval. */
	assert_interval_names(file_list_directory(fixture.directory, "1970*.sonde"), 3, 3);
	assert_int_equal(count_files(&fixture, "*.unsent"), 3);
	assert_int_equal(count_files(&fixture, "0.sonde"), 1);
}

/* Reopens the spool, as a new run does, and writes the interval that starts at `realtime_ms`. */
static void write_interval_in_new_run(struct fixture *fixture, uint64_t size_limit_bytes,
				      uint64_t realtime_ms)
{
	spool_destroy(fixture->spool);
	assert_ok(open_spool(&fixture->spool, fixture->directory, size_limit_bytes));
	assert_ok(write_interval(fixture->spool, realtime_ms));
}

TEST(retention_and_upload_follow_creation_order_after_clock_steps)
{
	constexpr size_t KEPT_COUNT = 3;
	static const uint64_t start_times_ms[] = {
		900, 901, 500, 100, 950, 900, 101, 102, 103, 104
	};
	AUTO_FIXTURE struct fixture fixture = create_fixture(NO_SIZE_LIMIT);

	for (size_t count = 1; count <= ARRAY_SIZE(start_times_ms); count++) {
		write_interval_in_new_run(&fixture, (KEPT_COUNT + 1) * INTERVAL_SIZE_BYTES,
					  start_times_ms[count - 1]);

		AUTO_STRING_VEC string_vec names = spool_list_unsent(fixture.spool);

		assert_int_equal(names.count, MIN(count, KEPT_COUNT));
		for (size_t index = 0; index < names.count; index++) {
			AUTO_FREE char *expected =
				format_interval_name(start_times_ms[count - names.count + index]);

			assert_string_equal(names.items[index], expected);
		}
	}
	assert_int_equal(count_files(&fixture, ".order"), 0);
}

TEST(start_time_of_earlier_run_does_not_replace_its_interval)
{
	AUTO_FIXTURE struct fixture fixture = create_fixture(NO_SIZE_LIMIT);

	assert_ok(write_interval(fixture.spool, 500));
	write_interval_in_new_run(&fixture, NO_SIZE_LIMIT, 500);
	assert_interval_names(spool_list_unsent(fixture.spool), 500, 2);
}

TEST(interval_larger_than_size_limit_is_kept_until_next_one_ends)
{
	AUTO_FIXTURE struct fixture fixture = create_fixture(1);

	for (uint64_t realtime_ms = 1; realtime_ms <= 2; realtime_ms++) {
		assert_ok(write_interval(fixture.spool, realtime_ms));
		assert_interval_names(spool_list_unsent(fixture.spool), realtime_ms, 1);
	}
}

TEST(reopening_commits_nonempty_and_removes_empty_temporary_file)
{
	AUTO_FIXTURE struct fixture fixture = create_fixture(NO_SIZE_LIMIT);

	assert_ok(write_temporary_file(fixture.spool, 5));
	spool_destroy(fixture.spool);
	assert_ok(open_spool(&fixture.spool, fixture.directory, NO_SIZE_LIMIT));
	assert_ok(spool_begin_interval(fixture.spool, 6 * NS_PER_MS, &(int){}));
	spool_destroy(fixture.spool);
	assert_ok(open_spool(&fixture.spool, fixture.directory, NO_SIZE_LIMIT));
	assert_interval_names(spool_list_unsent(fixture.spool), 5, 1);
	assert_int_equal(count_files(&fixture, "*.part"), 0);
}

TEST(second_open_of_locked_directory_fails_and_keeps_temporary_file)
{
	AUTO_FIXTURE struct fixture fixture = create_fixture(NO_SIZE_LIMIT);
	struct spool *second_spool;

	assert_ok(write_temporary_file(fixture.spool, 5));
	assert_error(open_spool(&second_spool, fixture.directory, NO_SIZE_LIMIT), "another sonde");
	assert_null(second_spool);
	assert_int_equal(count_files(&fixture, "*.part"), 1);
}

struct fake_uploader {
	const struct spool *spool;
	const char *directory;
	atomic_bool is_stopping;
	string_vec sent_names;
	size_t incomplete_count; /* listed files that were missing or had the wrong size */
};

static void send_listed_intervals(struct fake_uploader *uploader)
{
	AUTO_STRING_VEC string_vec names = spool_list_unsent(uploader->spool);

	vec_foreach(name, &names) {
		AUTO_FREE char *path = xasprintf("%s/%s", uploader->directory, *name);
		struct stat status;

		if (stat(path, &status) != 0 || status.st_size != INTERVAL_SIZE_BYTES)
			uploader->incomplete_count++;
		spool_mark_sent(uploader->spool, *name);
		vec_push(&uploader->sent_names, MOVE_POINTER(*name));
	}
}

static void *run_uploader(void *argument)
{
	struct fake_uploader *uploader = argument;

	while (!atomic_load(&uploader->is_stopping)) {
		send_listed_intervals(uploader);
		sched_yield();
	}
	send_listed_intervals(uploader);
	return nullptr;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

TEST(concurrent_uploader_receives_each_interval_once_and_complete)
{
	constexpr size_t INTERVAL_COUNT = 60;
	AUTO_FIXTURE struct fixture fixture = create_fixture(NO_SIZE_LIMIT);
	struct fake_uploader uploader = { .spool = fixture.spool, .directory = fixture.directory };
	pthread_t thread = thread_start("uploader", run_uploader, &uploader);
	struct error *error = nullptr;

	for (uint64_t realtime_ms = 1; realtime_ms <= INTERVAL_COUNT && !error; realtime_ms++)
		error = write_interval(fixture.spool, realtime_ms);
	atomic_store(&uploader.is_stopping, true);
	pthread_join(thread, nullptr);
	assert_ok(error);
	assert_int_equal(uploader.incomplete_count, 0);
	/* readdir() may omit a file that is created during the scan, so the order is undefined. */
	qsort(uploader.sent_names.items, uploader.sent_names.count, sizeof(char *), compare_names);
	assert_interval_names(uploader.sent_names, 1, INTERVAL_COUNT);
	assert_int_equal(count_files(&fixture, "*.unsent"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(interval_is_listed_as_unsent_from_its_end_until_marked_sent),
		cmocka_unit_test(marker_without_committed_file_is_not_listed),
		cmocka_unit_test(repeated_or_decreasing_start_times_give_increasing_names),
		cmocka_unit_test(size_limit_removes_oldest_intervals_and_no_other_files),
		cmocka_unit_test(retention_and_upload_follow_creation_order_after_clock_steps),
		cmocka_unit_test(start_time_of_earlier_run_does_not_replace_its_interval),
		cmocka_unit_test(interval_larger_than_size_limit_is_kept_until_next_one_ends),
		cmocka_unit_test(reopening_commits_nonempty_and_removes_empty_temporary_file),
		cmocka_unit_test(second_open_of_locked_directory_fails_and_keeps_temporary_file),
		cmocka_unit_test(concurrent_uploader_receives_each_interval_once_and_complete),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
