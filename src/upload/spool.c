/* Creates, commits, lists and prunes the files of a spool directory. */
#include "upload/spool.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/log.h"
#include "profile_file/reader.h"
#include "upload/interval_order.h"

#define TEMPORARY_SUFFIX ".part"
#define UNSENT_SUFFIX ".unsent"

constexpr uint64_t MS_PER_S = 1000;

struct spool {
	struct spool_options options;
	int directory_fd; /* holds the flock() */

	/* The current interval's temporary file and final name, or -1 and nullptr. */
	int interval_fd;
	char *interval_name;
	uint64_t interval_count;
	uint64_t latest_realtime_ms; /* in the name of the latest interval */
};

/* Returns the intervals that have a file with `suffix`, in lexical order, without the suffix. */
static string_vec list_intervals(const struct spool *spool, const char *suffix)
{
	AUTO_FREE char *pattern = xasprintf(INTERVAL_NAME_PATTERN "%s", suffix);
	string_vec names = file_list_directory(spool_get_path(spool), pattern);

	vec_foreach(name, &names)
		(*name)[strlen(*name) - strlen(suffix)] = '\0';
	return names;
}

static int open_for_writing(const struct spool *spool, const char *name, const char *suffix,
			    int flags)
{
	AUTO_FREE char *file_name = xasprintf("%s%s", name, suffix);

	return openat(spool->directory_fd, file_name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags,
		      0600);
}

/* The result's `st_mode` is 0 if the entry does not exist. */
static struct stat get_entry_status(const struct spool *spool, const char *name, const char *suffix)
{
	AUTO_FREE char *file_name = xasprintf("%s%s", name, suffix);
	struct stat status;

	if (fstatat(spool->directory_fd, file_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return (struct stat){};
	return status;
}

/* Returns 0 unless the entry is a regular file. */
static uint64_t get_file_size(const struct spool *spool, const char *name, const char *suffix)
{
	struct stat status = get_entry_status(spool, name, suffix);

	return S_ISREG(status.st_mode) ? status.st_size : 0;
}

/* Returns whether the entry existed. */
static bool remove_entry(const struct spool *spool, const char *name, const char *suffix)
{
	AUTO_FREE char *file_name = xasprintf("%s%s", name, suffix);

	return unlinkat(spool->directory_fd, file_name, 0) == 0;
}

/* Creates the marker before the rename, so that a crash cannot leave a file that is never sent. */
static struct error *commit_interval(const struct spool *spool, const char *name)
{
	AUTO_FREE char *temporary_name = xasprintf("%s" TEMPORARY_SUFFIX, name);

	if (spool->options.creates_unsent_markers) {
		remove_entry(spool, name, UNSENT_SUFFIX);

		AUTO_CLOSE int marker_fd =
			open_for_writing(spool, name, UNSENT_SUFFIX, O_CREAT | O_EXCL);

		if (marker_fd < 0)
			return error_from_errno(errno, "cannot create %s/%s" UNSENT_SUFFIX,
						spool_get_path(spool), name);
	}
	if (renameat(spool->directory_fd, temporary_name, spool->directory_fd, name) != 0)
		return error_from_errno(errno, "cannot rename %s/%s", spool_get_path(spool),
					temporary_name);
	return nullptr;
}

/* The temporary file of a killed or failed recorder is readable up to its last complete chunk. */
static struct error *recover_temporary_file(const struct spool *spool, const char *name)
{
	if (!get_file_size(spool, name, TEMPORARY_SUFFIX))
		remove_entry(spool, name, TEMPORARY_SUFFIX);
	else if (!get_file_size(spool, name, ""))
		return commit_interval(spool, name);
	return nullptr;
}

static struct error *recover_temporary_files(const struct spool *spool)
{
	AUTO_STRING_VEC string_vec names = list_intervals(spool, TEMPORARY_SUFFIX);

	vec_foreach(name, &names)
		TRY(recover_temporary_file(spool, *name));
	return nullptr;
}

static struct error *open_directory(struct spool *spool)
{
	const char *path = spool_get_path(spool);

	if (mkdir(path, 0700) != 0 && errno != EEXIST)
		return error_from_errno(errno, "cannot create the directory %s", path);
	TRY(error_wrap(file_open_output_directory(path, spool->options.is_default_path,
						  &spool->directory_fd),
		       "%s", path));
	if (flock(spool->directory_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
		return error_create(
			"cannot lock the directory %s: another sonde is recording into it", path);
	return recover_temporary_files(spool);
}

struct error *spool_create(const struct spool_options *options, struct spool **ret)
{
	struct spool *spool = xmalloc(sizeof(*spool));

	*spool = (struct spool){ .options = *options, .directory_fd = -1, .interval_fd = -1 };

	struct error *error = open_directory(spool);
	if (error)
		spool_destroy(MOVE_POINTER(spool));
	*ret = spool;
	return error;
}

void spool_destroy(struct spool *spool)
{
	if (!spool)
		return;
	free(spool->interval_name);
	close_and_reset_fd(&spool->interval_fd);
	close_and_reset_fd(&spool->directory_fd);
	free(spool);
}

static char *format_interval_name(uint64_t realtime_ms)
{
	time_t realtime_s = realtime_ms / MS_PER_S;
	struct tm utc_time;
	char timestamp[32];

	gmtime_r(&realtime_s, &utc_time);
	strftime(timestamp, sizeof(timestamp), "%Y%m%dT%H%M%S", &utc_time);
	return xasprintf("%s.%03uZ.sonde", timestamp, (unsigned)(realtime_ms % MS_PER_S));
}

/*
 * Returns an unused name that follows the previous one of this run, even if the real-time clock was
 * set back. The caller frees it.
 */
static char *choose_interval_name(struct spool *spool, uint64_t start_realtime_ns)
{
	for (;;) {
		spool->latest_realtime_ms =
			MAX(start_realtime_ns / NS_PER_MS, spool->latest_realtime_ms + 1);

		AUTO_FREE char *name = format_interval_name(spool->latest_realtime_ms);

		if (!get_entry_status(spool, name, "").st_mode &&
		    !get_entry_status(spool, name, TEMPORARY_SUFFIX).st_mode)
			return MOVE_POINTER(name);
	}
}

struct error *spool_begin_interval(struct spool *spool, uint64_t start_realtime_ns, int *ret_fd)
{
	assert(!spool->interval_name);

	AUTO_FREE char *name = choose_interval_name(spool, start_realtime_ns);
	AUTO_STRING_VEC string_vec existing_names = list_intervals(spool, "");

	TRY(error_wrap(interval_order_append(spool->directory_fd, &existing_names, name), "%s",
		       spool_get_path(spool)));
	spool->interval_fd = open_for_writing(spool, name, TEMPORARY_SUFFIX, O_CREAT | O_EXCL);
	if (spool->interval_fd < 0)
		return error_from_errno(errno, "cannot create %s/%s" TEMPORARY_SUFFIX,
					spool_get_path(spool), name);
	spool->interval_name = MOVE_POINTER(name);
	*ret_fd = spool->interval_fd;
	return nullptr;
}

/* Always keeps the file `latest_name`, and reserves space for one more file of its size. */
static void enforce_size_limit(const struct spool *spool, const char *latest_name)
{
	AUTO_STRING_VEC string_vec names = list_intervals(spool, "");
	uint64_t total_bytes = 2 * get_file_size(spool, latest_name, "");

	interval_order_sort(spool->directory_fd, &names);
	for (size_t index = names.count; index--;) {
		const char *name = names.items[index];

		if (strcmp(name, latest_name) == 0)
			continue;
		total_bytes += get_file_size(spool, name, "");
		if (total_bytes <= spool->options.size_limit_bytes)
			continue;
		remove_entry(spool, name, "");
		if (remove_entry(spool, name, UNSENT_SUFFIX))
			log_info("%s reached its size limit: removed %s, which was never sent",
				 spool_get_path(spool), name);
	}
}

struct error *spool_end_interval(struct spool *spool)
{
	AUTO_FREE char *name = MOVE_POINTER(spool->interval_name);

	assert(name);
	close_and_reset_fd(&spool->interval_fd);
	TRY(commit_interval(spool, name));
	spool->interval_count++;
	enforce_size_limit(spool, name);
	return nullptr;
}

void spool_abort_interval(struct spool *spool)
{
	AUTO_FREE char *name = MOVE_POINTER(spool->interval_name);

	close_and_reset_fd(&spool->interval_fd);
	/* If this fails too, the next run recovers the file. */
	if (name)
		error_free(recover_temporary_file(spool, name));
}

uint64_t spool_get_interval_count(const struct spool *spool)
{
	return spool->interval_count;
}

const char *spool_get_path(const struct spool *spool)
{
	return spool->options.directory_path;
}

string_vec spool_list_unsent(const struct spool *spool)
{
	AUTO_STRING_VEC string_vec marked_names = list_intervals(spool, UNSENT_SUFFIX);
	string_vec names = {};

	interval_order_sort(spool->directory_fd, &marked_names);
	/* commit_interval() creates the marker before the file has its final name. */
	vec_foreach(name, &marked_names) {
		if (get_entry_status(spool, *name, "").st_mode)
			vec_push(&names, MOVE_POINTER(*name));
	}
	return names;
}

struct error *spool_open_interval(const struct spool *spool, const char *name, int *ret_fd)
{
	*ret_fd = openat(spool->directory_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (*ret_fd < 0)
		return error_from_errno(errno, "cannot open %s/%s", spool_get_path(spool), name);
	return nullptr;
}

uint64_t spool_get_first_unsent_event(const struct spool *spool, const char *name)
{
	return get_file_size(spool, name, UNSENT_SUFFIX);
}

void spool_set_first_unsent_event(const struct spool *spool, const char *name, uint32_t event)
{
	AUTO_CLOSE int marker_fd = open_for_writing(spool, name, UNSENT_SUFFIX, O_NONBLOCK);

	if (marker_fd >= 0 && ftruncate(marker_fd, event) != 0)
		log_warning("cannot update %s" UNSENT_SUFFIX ", so an event may be sent twice",
			    name);
}

void spool_mark_sent(const struct spool *spool, const char *name)
{
	remove_entry(spool, name, UNSENT_SUFFIX);
}
