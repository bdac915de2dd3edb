/*
 * The output directory of an archive. Unless it is committed, closing it removes everything that
 * was created. Signals are blocked while it is open, so that they take effect after that cleanup.
 */
#pragma once

#include <signal.h>

#include "base/file.h"

struct archive_directory {
	const char *path;
	int fd; /* holds the flock() */
	bool was_created, is_committed;
	/* The new files and subdirectories, relative to `fd`, in creation order. */
	string_vec created_paths;
	sigset_t previous_signal_mask;
};

/*
 * Creates or opens `path`, which must be empty. If `is_default_path` is set, a symbolic link there
 * is rejected. The caller closes `directory` even after an error.
 */
[[nodiscard]] struct error *archive_directory_open(struct archive_directory *directory,
						   const char *path, bool is_default_path);

/*
 * Copies `source_fd` to `path` beneath the directory. Symbolic links and ".." are rejected. The
 * modification time is preserved, because `annotate` compares it with that of the source files.
 * Fails if a signal that terminates the process is pending.
 */
[[nodiscard]] struct error *archive_directory_add_file(struct archive_directory *directory,
						       int source_fd, const char *path);

void archive_directory_close(struct archive_directory *directory);
