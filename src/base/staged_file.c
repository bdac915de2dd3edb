/* Stages output in an anonymous file, and commits it with a rename. */
#include "base/staged_file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/xattr.h>

sigset_t signal_mask_block_all(void)
{
	sigset_t all_signals, previous_mask;

	sigfillset(&all_signals);
	/* A blocked SIGBUS would bypass file_install_sigbus_handler() and terminate the process. */
	sigdelset(&all_signals, SIGBUS);
	pthread_sigmask(SIG_BLOCK, &all_signals, &previous_mask);
	return previous_mask;
}

void signal_mask_restore(const sigset_t *mask)
{
	pthread_sigmask(SIG_SETMASK, mask, nullptr);
}

/* The static functions that return bool or a descriptor set errno on failure. */

static mode_t get_creation_mode(const struct staged_file *file)
{
	return file->options.is_private ? 0600 : 0666;
}

/* A link or another user's file at a generated name is replaced as if it did not exist. */
static bool has_existing_file(const struct staged_file *file)
{
	const struct stat *status = &file->location.status;

	return status->st_mode && (!file->options.is_generated_name || S_ISDIR(status->st_mode) ||
				   (!S_ISLNK(status->st_mode) && status->st_uid == geteuid()));
}

static int open_existing_file(const struct staged_file *file)
{
	int link_flag = file->location.is_magic_link ? 0 : O_NOFOLLOW;

	return openat(file->location.directory_fd, file->location.name,
		      O_WRONLY | O_NOCTTY | O_CLOEXEC | link_flag);
}

/* Duplicates a descriptor of this process, which keeps its offset and works for a socket. */
static int open_directly(const struct staged_file *file)
{
	int own_fd = file->location.is_magic_link ? file_location_get_own_fd(&file->location) : -1;

	if (own_fd >= 0)
		return fcntl(own_fd, F_DUPFD_CLOEXEC, 0);
	if (file->location.is_magic_link)
		return openat(file->location.directory_fd, file->location.name,
			      O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	return open_existing_file(file);
}

/* Gives `fd` the owner and the mode of the existing file, unless the output is private. */
static bool copy_attributes(const struct staged_file *file, int fd)
{
	const struct stat *status = &file->location.status;

	return file->options.is_private || !has_existing_file(file) ||
	       (fchown(fd, status->st_uid, status->st_gid) == 0 &&
		fchmod(fd, status->st_mode & ACCESSPERMS) == 0);
}

static bool is_permission_error(int errno_value)
{
	return errno_value == EACCES || errno_value == EPERM || errno_value == EROFS;
}

/* In a sticky directory such as /tmp, only root and the two owners may replace an entry. */
static bool may_replace_entry(const struct file_location *location)
{
	uid_t user_id = geteuid();
	struct stat directory;

	if (faccessat(location->directory_fd, ".", W_OK, AT_EACCESS) && is_permission_error(errno))
		return false;
	errno = EPERM;
	return !location->status.st_mode || !user_id || location->status.st_uid == user_id ||
	       fstat(location->directory_fd, &directory) || !(directory.st_mode & S_ISVTX) ||
	       directory.st_uid == user_id;
}

static bool open_anonymous_file(struct staged_file *file)
{
	int directory_fd = file->location.directory_fd;

	if (has_existing_file(file) && !file->options.is_private) {
		/* As for a shell's redirection, the existing file must be writable. */
		AUTO_CLOSE int existing_fd = open_existing_file(file);

		if (existing_fd < 0)
			return false;
		file->overwrites_in_place =
			fgetxattr(existing_fd, "system.posix_acl_access", nullptr, 0) > 0;
	}
	if (!may_replace_entry(&file->location)) {
		if (!has_existing_file(file) ||
		    faccessat(directory_fd, file->location.name, W_OK, AT_EACCESS))
			return false;
		file->overwrites_in_place = true;
	}
	file->fd =
		openat(directory_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, get_creation_mode(file));
	/* NFS and FAT lack O_TMPFILE, and a read-only directory denies it. */
	if (file->fd < 0 && (errno == EOPNOTSUPP || file->overwrites_in_place))
		file->fd = memfd_create("sonde-output", MFD_CLOEXEC);
	return file->fd >= 0;
}

struct error *staged_file_open(struct staged_file *file, int base_fd, const char *path,
			       struct staged_file_options options)
{
	*file = (struct staged_file){ .path = path, .options = options, .fd = -1 };
	TRY(file_location_resolve(base_fd, path, !options.is_generated_name, &file->location));
	file->is_staged = !has_existing_file(file) || S_ISREG(file->location.status.st_mode);
	if (!file->is_staged)
		file->fd = open_directly(file);
	if (file->is_staged ? !open_anonymous_file(file) : file->fd < 0)
		return error_from_errno(errno, "cannot create %s", path);
	return nullptr;
}

/* NFS reports a delayed write error when any descriptor of the file is closed. */
static bool flush_descriptor(int fd)
{
	int duplicate_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	return duplicate_fd >= 0 && close(duplicate_fd) == 0;
}

/* Copies the staged data to `destination_fd`, and makes `file->fd` refer to that file. */
static bool move_data(const struct staged_file *file, int destination_fd)
{
	struct stat status;

	if (fstat(file->fd, &status))
		return false;
	/* Allocating first makes a full disk fail before any existing byte is overwritten. */
	if (status.st_size && fallocate(destination_fd, FALLOC_FL_KEEP_SIZE, 0, status.st_size) &&
	    errno != EOPNOTSUPP)
		return false;
	return file_copy_data(file->fd, destination_fd, status.st_size) &&
	       ftruncate(destination_fd, status.st_size) == 0 && flush_descriptor(destination_fd) &&
	       dup3(destination_fd, file->fd, O_CLOEXEC) >= 0;
}

static bool overwrite_in_place(const struct staged_file *file)
{
	AUTO_CLOSE int existing_fd = open_existing_file(file);

	if (existing_fd < 0)
		return false;
	/* This fails for another user's file, whose mode is that user's choice. */
	if (file->options.is_private)
		fchmod(existing_fd, file->location.status.st_mode & 0600);
	return move_data(file, existing_fd);
}

/* Links the staged data as `temporary_name`, or else copies it to a new file of that name. */
static bool create_temporary_entry(const struct staged_file *file, const char *temporary_name)
{
	int directory_fd = file->location.directory_fd;
	AUTO_FREE char *fd_path = xasprintf("/proc/self/fd/%d", file->fd);

	if (!copy_attributes(file, file->fd))
		return false;
	if (linkat(AT_FDCWD, fd_path, directory_fd, temporary_name, AT_SYMLINK_FOLLOW) == 0)
		return true;

	AUTO_CLOSE int temporary_fd =
		openat(directory_fd, temporary_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		       get_creation_mode(file));

	return temporary_fd >= 0 && copy_attributes(file, temporary_fd) &&
	       move_data(file, temporary_fd);
}

/* Renames each of `names` to its successor, starting at the end. A failure undoes the renames. */
static bool rotate_names(int directory_fd, const char *const *names, size_t name_count)
{
	for (size_t index = name_count - 1; index > 0; index--) {
		if (renameat(directory_fd, names[index - 1], directory_fd, names[index]) == 0)
			continue;

		int rename_errno = errno;

		for (; index + 1 < name_count; index++)
			renameat(directory_fd, names[index + 1], directory_fd, names[index]);
		errno = rename_errno;
		return false;
	}
	return true;
}

static bool replace_entry(const struct staged_file *file, const char *const *backup_names)
{
	int directory_fd = file->location.directory_fd;
	AUTO_FREE char *temporary_name = xasprintf(".sonde-%08x%08x", arc4random(), arc4random());
	AUTO_VEC(VEC(const char *)) names = {};

	vec_push(&names, temporary_name);
	vec_push(&names, file->location.name);
	for (; backup_names && *backup_names; backup_names++)
		vec_push(&names, *backup_names);
	if (create_temporary_entry(file, temporary_name) &&
	    rotate_names(directory_fd, names.items, names.count))
		return true;

	int replace_errno = errno;

	unlinkat(directory_fd, temporary_name, 0);
	errno = replace_errno;
	return false;
}

/*
 * Returns whether `errno_value` means that the entry cannot be replaced although the file may be
 * writable: its owner is another user or unmapped, or it is a mount point.
 */
static bool is_entry_irreplaceable(int errno_value)
{
	return is_permission_error(errno_value) || errno_value == EINVAL || errno_value == EBUSY;
}

struct error *staged_file_commit(struct staged_file *file, const char *const *backup_names)
{
	AUTO(signal_mask_restore) sigset_t previous_mask = signal_mask_block_all();
	const char *backup_name = backup_names ? backup_names[0] : nullptr;
	bool may_overwrite =
		has_existing_file(file) && (!backup_name || !file->location.status.st_size);

	if (!file->is_staged)
		return flush_descriptor(file->fd)
			       ? nullptr
			       : error_from_errno(errno, "cannot write %s", file->path);

	bool is_committed = !file->overwrites_in_place && replace_entry(file, backup_names);

	if (!is_committed && may_overwrite &&
	    (file->overwrites_in_place || is_entry_irreplaceable(errno)))
		is_committed = overwrite_in_place(file);
	if (!is_committed && backup_name)
		return error_from_errno(errno, "cannot replace %s and keep it as %s", file->path,
					backup_name);
	if (!is_committed)
		return error_from_errno(errno, "cannot write %s", file->path);
	file->is_staged = false;
	return nullptr;
}

void staged_file_close(struct staged_file *file)
{
	close_and_reset_fd(&file->fd);
	file_location_free(&file->location);
}
