/* The directory entry that an output path denotes, and advisory locks on such entries. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"

struct file_location {
	int directory_fd;
	char *name;
	/* The lstat() of the entry. `st_mode` is 0 if the entry does not exist. */
	struct stat status;
	/* Whether the entry is a link such as /proc/self/fd/1, which denotes an open file. */
	bool is_magic_link;
};
#define FILE_LOCATION_INITIALIZER { .directory_fd = -1 }

/*
 * Resolves `path`, relative to `base_fd`, into `*ret`, which the caller frees even after an error.
 * If `follows_links` is set, a symbolic link is resolved to its target, which need not exist.
 */
[[nodiscard]] struct error *file_location_resolve(int base_fd, const char *path, bool follows_links,
						  struct file_location *ret);
/* Also releases the locks of `location`. */
void file_location_free(struct file_location *location);

/* Returns the descriptor of this process that the magic link `location` denotes, or -1. */
int file_location_get_own_fd(const struct file_location *location);

/*
 * Locks the entry `name` in the directory of `location`, whether or not the entry exists. Returns
 * false if another process holds the lock. An unreadable directory has no locks.
 */
bool file_location_lock_name(const struct file_location *location, const char *name);
/* Returns whether another process holds the lock on the entry `name`. */
bool file_location_is_name_locked(const struct file_location *location, const char *name);

/*
 * Returns `name` followed by `suffix`. If that exceeds NAME_MAX, a hash replaces the end of `name`.
 * The caller frees the result.
 */
char *file_name_append_suffix(const char *name, const char *suffix);

static inline bool file_status_is_same_file(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}
