/* Resolves output paths to directory entries, and locks those entries. */
#include "base/file_location.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/hash.h"

constexpr int MAX_LINK_COUNT = 40;
constexpr int MAX_LOCK_ATTEMPT_COUNT = 4;
constexpr unsigned MAX_LOCK_BACKOFF_US = 10'000;

/* Opens the directory for reading if possible, because fcntl() rejects an O_PATH descriptor. */
static int open_directory(int base_fd, const char *path)
{
	int directory_fd = openat(base_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory_fd < 0 && errno == EACCES)
		return openat(base_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return directory_fd;
}

/* Sets `location` to the last component of `path`. Returns false with errno set on failure. */
static bool locate_entry(int base_fd, const char *path, struct file_location *location)
{
	const char *last_slash = strrchr(path, '/');
	const char *name = last_slash ? last_slash + 1 : path;
	AUTO_FREE char *directory_path = last_slash ? xstrndup(path, name - path) : xstrdup(".");
	int directory_fd = open_directory(base_fd, directory_path);

	if (directory_fd < 0)
		return false;
	file_location_free(location);
	*location = (struct file_location){ .directory_fd = directory_fd, .name = xstrdup(name) };
	if (!*name) {
		errno = last_slash ? EISDIR : ENOENT;
		return false;
	}
	return fstatat(directory_fd, name, &location->status, AT_SYMLINK_NOFOLLOW) == 0 ||
	       errno == ENOENT;
}

static bool is_in_procfs(int fd)
{
	struct statfs status;

	return fstatfs(fd, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Returns false with errno set on failure. */
static bool follow_links(struct file_location *location)
{
	for (int link_count = 0; S_ISLNK(location->status.st_mode); link_count++) {
		char target[PATH_MAX + 1] = {};
		struct stat status;

		/* Unlike readlinkat(), this lookup is subject to fs.protected_symlinks. */
		if (fstatat(location->directory_fd, location->name, &status, 0) && errno != ENOENT)
			return false;
		location->is_magic_link = is_in_procfs(location->directory_fd);
		if (location->is_magic_link)
			return true;
		if (link_count == MAX_LINK_COUNT) {
			errno = ELOOP;
			return false;
		}
		if (readlinkat(location->directory_fd, location->name, target, PATH_MAX) < 0 ||
		    !locate_entry(location->directory_fd, target, location))
			return false;
	}
	return true;
}

struct error *file_location_resolve(int base_fd, const char *path, bool follows_links,
				    struct file_location *ret)
{
	*ret = (struct file_location)FILE_LOCATION_INITIALIZER;
	if (!locate_entry(base_fd, path, ret) || (follows_links && !follow_links(ret)))
		return error_from_errno(errno, "cannot create %s", path);
	return nullptr;
}

void file_location_free(struct file_location *location)
{
	close_and_reset_fd(&location->directory_fd);
	free(MOVE_POINTER(location->name));
}

int file_location_get_own_fd(const struct file_location *location)
{
	struct stat directory, own_directory;

	if (fstat(location->directory_fd, &directory) || stat("/proc/self/fd", &own_directory) ||
	    !file_status_is_same_file(&directory, &own_directory))
		return -1;
	return strtol(location->name, nullptr, 10);
}

/*
 * A name's lock is one byte of its directory, so it needs no lock file and ends with its process.
 * The offset is the same in every process, so the hash has no seed.
 */
static struct flock make_name_lock(const char *name, short type)
{
	return (struct flock){
		.l_type = type,
		.l_start = XXH3_64bits(name, strlen(name)) >> 2,
		.l_len = 1,
	};
}

bool file_location_is_name_locked(const struct file_location *location, const char *name)
{
	struct flock lock = make_name_lock(name, F_WRLCK);

	return fcntl(location->directory_fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/*
 * A directory cannot be opened for writing, so it supports only shared locks. Each process takes
 * one and then tests for another. Two that collide both release theirs, and retry with jitter.
 */
bool file_location_lock_name(const struct file_location *location, const char *name)
{
	struct flock lock = make_name_lock(name, F_RDLCK);
	struct flock unlock = make_name_lock(name, F_UNLCK);

	for (int attempt = 0; attempt < MAX_LOCK_ATTEMPT_COUNT; attempt++) {
		fcntl(location->directory_fd, F_OFD_SETLK, &lock);
		if (!file_location_is_name_locked(location, name))
			return true;
		fcntl(location->directory_fd, F_OFD_SETLK, &unlock);
		usleep(hash_from_u64(clock_get_monotonic_ns()) % MAX_LOCK_BACKOFF_US);
	}
	return false;
}

char *file_name_append_suffix(const char *name, const char *suffix)
{
	constexpr int HASH_TEXT_LENGTH = sizeof("~01234567") - 1;
	int max_length = NAME_MAX - strlen(suffix);
	size_t length = strlen(name);

	if (length <= (size_t)max_length)
		return xasprintf("%s%s", name, suffix);
	return xasprintf("%.*s~%08x%s", max_length - HASH_TEXT_LENGTH, name,
			 (uint32_t)XXH3_64bits(name, length), suffix);
}
