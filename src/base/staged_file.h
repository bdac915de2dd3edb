/*
 * The routine that writes every output file. The data goes to an anonymous file, which gets the
 * destination's name only at the commit. An error or a signal before that changes no directory
 * entry and leaves no temporary file. A device, a pipe or /dev/stdout is written directly.
 */
#pragma once

#include <signal.h>

#include "base/file_location.h"

struct staged_file_options {
	/* Whether sonde chose the name. A symbolic link there is replaced, never followed. */
	bool is_generated_name;
	/* Whether the mode is 0600. Otherwise it is that of the existing file, or 0666 & ~umask. */
	bool is_private;
};

struct staged_file {
	const char *path;
	struct staged_file_options options;
	struct file_location location;
	/* After the commit, this descriptor refers to the destination. */
	int fd;
	/* False after the commit, and for a destination that is written directly. */
	bool is_staged;
	/*
	 * Whether the commit copies the data into the existing file, because the directory is not
	 * writable, or a new file cannot have the same owner and access control list.
	 */
	bool overwrites_in_place;
};
#define STAGED_FILE_INITIALIZER { .location = FILE_LOCATION_INITIALIZER, .fd = -1 }

/*
 * Prepares to write `path`, which is relative to `base_fd` and must outlive `file`. The caller
 * closes `file` even after an error.
 */
[[nodiscard]] struct error *staged_file_open(struct staged_file *file, int base_fd,
					     const char *path, struct staged_file_options options);

/*
 * Moves the data to the destination. `backup_names` is nullptr or a nullptr-terminated list: the
 * existing file is renamed to the first name, the file with that name to the second, and so on.
 */
[[nodiscard]] struct error *staged_file_commit(struct staged_file *file,
					       const char *const *backup_names);

/* Closes `file`, and discards its data unless it was committed. */
void staged_file_close(struct staged_file *file);

/* Blocks all signals in the calling thread, and returns the previous mask. */
sigset_t signal_mask_block_all(void);
void signal_mask_restore(const sigset_t *mask);
