#include "session/output_thread.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "support/profile_files.h"
#include "support/test.h"

constexpr uint64_t KERNEL_ADDRESS = 0xffffffff81000000;
constexpr uint64_t FUNCTION_SIZE_BYTES = 0x100;
constexpr size_t FUNCTION_COUNT = 64;
constexpr uint32_t KERNEL_IMAGE_ID = 1;

/* The test's thread replaces the processing thread. */
struct fixture {
	struct output_thread *output;
	struct profile_writer *writer;
	struct image *image;
	struct profile *profile;
	struct sample_encoder *encoder;
};

/* Creates a kernel image whose functions are called function_0, function_1 and so on. */
static struct image *create_image(void)
{
	struct image *image = image_create(IMAGE_KERNEL, "[kernel.kallsyms]");

	image->fd = memfd_create("kallsyms", MFD_CLOEXEC);
	for (size_t index = 0; index <= FUNCTION_COUNT; index++)
		dprintf(image->fd, "%" PRIx64 " T function_%zu\n",
			KERNEL_ADDRESS + index * FUNCTION_SIZE_BYTES, index);
	assert_int_equal(lseek(image->fd, 0, SEEK_SET), 0);
	return image;
}

/* Starts the output thread on `output_fd`, or in OUTPUT_MODE_SYMBOLIZE if that is -1. */
static struct fixture *start_output(int output_fd, struct file_rotator rotator)
{
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));

	fixture->writer = output_fd < 0 ? nullptr : profile_writer_create(output_fd);
	fixture->image = create_image();
	fixture->encoder = sample_encoder_create();
	fixture->profile = profile_create();
	profile_add_event(fixture->profile,
			  (struct profile_event){ .name = "cycles", .period = 1 });
	fixture->output = output_thread_start(
		fixture->profile->symbols,
		&(struct output_options){
			.mode = output_fd < 0 ? OUTPUT_MODE_SYMBOLIZE : OUTPUT_MODE_WRITE,
			.detail = RESOLVE_LINES,
			.writer = fixture->writer,
			.rotator = rotator,
		});
	return fixture;
}

static void destroy_fixture(struct fixture **variable)
{
	struct fixture *fixture = *variable;

	profile_writer_destroy(fixture->writer);
	sample_encoder_destroy(fixture->encoder);
	profile_destroy(fixture->profile);
	image_destroy(fixture->image);
	free(fixture);
}
#define AUTO_FIXTURE AUTO(destroy_fixture)

/* Submits one job with a sample at a new location in function `function_index`. */
static void submit_sample(struct fixture *fixture, size_t function_index)
{
	struct profile *profile = fixture->profile;
	struct location_batch new_locations = {};
	struct location location = {
		.offset = KERNEL_ADDRESS + function_index * FUNCTION_SIZE_BYTES + 1,
		.image = KERNEL_IMAGE_ID,
	};

	if (profile->images.count == KERNEL_IMAGE_ID) {
		profile_add_image(profile, (struct profile_image){ .path = "[kernel.kallsyms]",
								   .kind = IMAGE_KERNEL });
		vec_push(&new_locations.images, nullptr);
		vec_push(&new_locations.images, fixture->image);
	}
	vec_push(&new_locations.locations, location);

	uint32_t location_id = profile_intern_location(profile, location);
	struct sample_row row = {
		.timestamp_ns = function_index + 1,
		.weight = 1,
		.stack = profile_intern_node(profile, STACK_TERMINATION_ROOT, location_id),
		.thread =
			profile_intern_thread(profile, (struct profile_thread){ .comm = "worker" }),
	};
	profile_add_sample(profile, &row);
	if (fixture->writer)
		output_thread_submit_samples(fixture->output,
					     sample_encoder_encode(fixture->encoder, profile),
					     new_locations);
	else
		output_thread_submit_locations(fixture->output, new_locations);
	profile->written_sample_count += profile->samples.row_count;
	profile->samples.row_count = 0;
}

static void submit_samples(struct fixture *fixture, size_t first_function, size_t sample_count)
{
	for (size_t index = 0; index < sample_count; index++)
		submit_sample(fixture, first_function + index);
}

/* Requests a rotation and replaces the image. Returns the descriptor of the evicted image. */
static int request_rotation(struct fixture *fixture, uint64_t start_realtime_ns)
{
	image_vec evicted_images = {};
	int evicted_fd = fixture->image->fd;

	vec_push(&evicted_images, fixture->image);
	fixture->image = create_image();
	profile_destroy(profile_rotate(fixture->profile));
	sample_encoder_destroy(fixture->encoder);
	fixture->encoder = sample_encoder_create();
	output_thread_submit_rotation(
		fixture->output, (struct file_rotation){ .start_realtime_ns = start_realtime_ns,
							 .evicted_images = evicted_images });
	return evicted_fd;
}

static void assert_function_name(const struct profile *profile, uint32_t location_id,
				 size_t function_index)
{
	AUTO_FREE char *expected = xasprintf("function_%zu", function_index);
	const struct function *function =
		profile_symbols_get_containing_function(profile->symbols, location_id);

	assert_string_equal(string_table_get(&profile->symbols->strings, function->name), expected);
}

static void assert_file_samples(const struct memory_files *files, size_t file_index,
				size_t first_function, size_t sample_count)
{
	AUTO_PROFILE struct profile *loaded = memory_files_load(files, file_index);

	assert_int_equal(loaded->samples.row_count, sample_count);
	assert_int_equal(loaded->locations.count, sample_count);
	for (size_t row = 0; row < sample_count; row++)
		assert_function_name(loaded,
				     loaded->nodes.items[loaded->samples.stack[row]].location,
				     first_function + row);
}

static void post_semaphore(void *semaphore)
{
	sem_post(semaphore);
}

/* Waits for the submitted jobs, and returns the flag that ends a recording. */
static bool has_failed(struct fixture *fixture)
{
	sem_t semaphore;

	sem_init(&semaphore, false, 0);
	output_thread_submit_callback(fixture->output, post_semaphore, &semaphore);
	sem_wait(&semaphore);
	sem_destroy(&semaphore);
	return output_thread_has_failed(fixture->output);
}

static struct error *stop_output(struct fixture *fixture)
{
	return output_thread_stop(fixture->output, (u64_vec){});
}

TEST(queued_jobs_are_all_symbolized_and_written_before_stop_returns)
{
	AUTO(memory_files_free) struct memory_files files = {};
	AUTO_FIXTURE struct fixture *fixture =
		start_output(memory_files_add(&files), memory_files_get_rotator(&files));

	submit_samples(fixture, 0, FUNCTION_COUNT);
	assert_false(has_failed(fixture));
	assert_ok(stop_output(fixture));
	assert_file_samples(&files, 0, 0, FUNCTION_COUNT);
}

TEST(jobs_without_writer_are_symbolized_in_location_order)
{
	AUTO_FIXTURE struct fixture *fixture = start_output(-1, (struct file_rotator){});

	submit_samples(fixture, 0, FUNCTION_COUNT);
	assert_ok(stop_output(fixture));
	for (size_t index = 0; index < FUNCTION_COUNT; index++)
		assert_function_name(fixture->profile, index, index);
}

TEST(rotation_writes_complete_files_with_only_their_own_samples_and_symbols)
{
	constexpr size_t FILE_COUNT = 4;
	constexpr size_t SAMPLES_PER_FILE = FUNCTION_COUNT / FILE_COUNT;
	AUTO(memory_files_free) struct memory_files files = {};
	AUTO_FIXTURE struct fixture *fixture =
		start_output(memory_files_add(&files), memory_files_get_rotator(&files));

	for (size_t index = 0; index < FILE_COUNT; index++) {
		if (index > 0)
			request_rotation(fixture, 1000 * index);
		submit_samples(fixture, index * SAMPLES_PER_FILE, SAMPLES_PER_FILE);
	}
	assert_ok(stop_output(fixture));
	assert_int_equal(files.fds.count, FILE_COUNT);
	for (size_t index = 0; index < FILE_COUNT; index++) {
		assert_file_samples(&files, index, index * SAMPLES_PER_FILE, SAMPLES_PER_FILE);
		if (index > 0)
			assert_int_equal(files.rotation_realtimes_ns.items[index - 1],
					 1000 * index);
	}
}

TEST(write_failure_returns_first_error_and_skips_rotation_but_frees_evicted_images)
{
	AUTO(memory_files_free) struct memory_files files = {};
	AUTO_CLOSE int full_fd = open("/dev/full", O_WRONLY | O_CLOEXEC);

	assert_true(full_fd >= 0);
	AUTO_FIXTURE struct fixture *fixture =
		start_output(full_fd, memory_files_get_rotator(&files));
	submit_samples(fixture, 0, 3);

	int evicted_fd = request_rotation(fixture, 1000);
	submit_samples(fixture, 3, 3);
	assert_true(has_failed(fixture));
	assert_error(stop_output(fixture), strerror(ENOSPC));
	assert_int_equal(files.fds.count, 0);
	assert_int_equal(fcntl(evicted_fd, F_GETFD), -1);
}

static struct error *fail_rotation(void *, uint64_t, int *)
{
	return error_create("cannot open the next file");
}

TEST(rotation_failure_returns_its_error_and_leaves_previous_file_complete)
{
	AUTO(memory_files_free) struct memory_files files = {};
	AUTO_FIXTURE struct fixture *fixture = start_output(
		memory_files_add(&files), (struct file_rotator){ .rotate_file = fail_rotation });

	submit_samples(fixture, 0, 3);
	request_rotation(fixture, 1000);
	submit_samples(fixture, 3, 3);
	assert_true(has_failed(fixture));
	assert_error(stop_output(fixture), "cannot open the next file");
	assert_file_samples(&files, 0, 0, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(queued_jobs_are_all_symbolized_and_written_before_stop_returns),
		cmocka_unit_test(jobs_without_writer_are_symbolized_in_location_order),
		cmocka_unit_test(
			rotation_writes_complete_files_with_only_their_own_samples_and_symbols),
		cmocka_unit_test(
			write_failure_returns_first_error_and_skips_rotation_but_frees_evicted_images),
		cmocka_unit_test(
			rotation_failure_returns_its_error_and_leaves_previous_file_complete),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
