/* Creates the files of an archive, and removes them after an error or a signal. */
#include "export/archive_directory.h"

#include <dirent.h>
#include <errno.h>
#include <sys/file.h>

#include "base/staged_file.h"
#include "base/string.h"

static struct error *check_directory_is_empty(const char *path)
{
	DIR *directory = opendir(path);
	bool is_empty = true;

	if (!directory)
		return error_from_errno(errno, "cannot read the directory");
	for (const struct dirent *entry = readdir(directory); entry && is_empty;
	     entry = readdir(directory))
		is_empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
	closedir(directory);
	return is_empty ? nullptr
			: error_create("the directory is not empty: name a new one with -o");
}

struct error *archive_directory_open(struct archive_directory *directory, const char *path,
				     bool is_default_path)
{
	*directory = (struct archive_directory){ .path = path,
						 .fd = -1,
						 .previous_signal_mask = signal_mask_block_all() };
	directory->was_created = mkdir(path, 0700) == 0;
	if (!directory->was_created && errno != EEXIST)
		return error_from_errno(errno, "cannot create the directory");
	TRY(file_open_output_directory(path, is_default_path, &directory->fd));
	if (flock(directory->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		directory->was_created = false; /* The holder of the lock uses it. */
		return error_create("another sonde is writing into the directory");
	}
	return check_directory_is_empty(path);
}

static struct error *check_pending_signals(const struct archive_directory *directory)
{
	static const int termination_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t pending;

	sigpending(&pending);
	for (size_t index = 0; index < ARRAY_SIZE(termination_signals); index++) {
		int number = termination_signals[index];
		struct sigaction action;

		if (sigismember(&pending, number) &&
		    !sigismember(&directory->previous_signal_mask, number) &&
		    sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
			return error_create("interrupted by SIG%s", sigabbrev_np(number));
	}
	return nullptr;
}

/* Creates and opens the parent directories of `path`. Returns -1 with errno set on failure. */
static int create_parent_directories(struct archive_directory *directory, const char *path)
{
	AUTO_CLOSE int current_fd = fcntl(directory->fd, F_DUPFD_CLOEXEC, 0);

	path += strspn(path, "/");
	for (const char *start = path, *end; current_fd >= 0 && (end = strchr(start, '/'));
	     start = end + strspn(end, "/")) {
		AUTO_FREE char *name = xstrndup(start, end - start);
		AUTO_CLOSE int parent_fd = MOVE_FD(current_fd);

		if (strcmp(name, "..") == 0) {
			errno = EXDEV;
			return -1;
		}
		if (mkdirat(parent_fd, name, 0777) == 0)
			vec_push(&directory->created_paths, xstrndup(path, end - path));
		else if (errno != EEXIST)
			return -1;
		current_fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return MOVE_FD(current_fd);
}

struct error *archive_directory_add_file(struct archive_directory *directory, int source_fd,
					 const char *path)
{
	AUTO_CLOSE int parent_fd = create_parent_directories(directory, path);
	AUTO(staged_file_close) struct staged_file file = STAGED_FILE_INITIALIZER;
	struct staged_file_options options = { .is_generated_name = true, .is_private = true };
	struct stat status;

	if (parent_fd < 0 || fstat(source_fd, &status))
		return error_from_errno(errno, "cannot create %s", path);
	TRY(staged_file_open(&file, parent_fd, path_get_basename(path), options));
	if (file.location.status.st_mode)
		return error_from_errno(EEXIST, "cannot create %s", path);
	if (!file_copy_data(source_fd, file.fd, status.st_size))
		return error_from_errno(errno, "cannot copy %s", path);
	TRY(check_pending_signals(directory));
	TRY(staged_file_commit(&file, nullptr));
	vec_push(&directory->created_paths, xstrdup(path + strspn(path, "/")));
	futimens(file.fd, (struct timespec[]){ status.st_atim, status.st_mtim });
	return nullptr;
}

static void remove_created_paths(const struct archive_directory *directory)
{
	for (size_t index = directory->created_paths.count; index--;) {
		const char *path = directory->created_paths.items[index];

		if (unlinkat(directory->fd, path, 0) != 0)
			unlinkat(directory->fd, path, AT_REMOVEDIR);
	}
	if (directory->was_created)
		rmdir(directory->path);
}

void archive_directory_close(struct archive_directory *directory)
{
	if (!directory->is_committed)
		remove_created_paths(directory);
	string_vec_free(&directory->created_paths);
	close_and_reset_fd(&directory->fd);
	signal_mask_restore(&directory->previous_signal_mask);
}
