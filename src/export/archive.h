/*
 * An archive is a directory with a recording, and its binaries and debug files at their original
 * paths.
 */
#pragma once

#include "base/error.h"
#include "image/binary_table.h"

struct archive_counts {
	size_t binary_count, debug_file_count, omitted_count;
};

/*
 * Copies the file `recording_fd` and the images of `profile`, which was read from that file, into
 * `directory_path`, which must be new or empty. Warns about each binary that is omitted. After
 * an error, nothing that was created remains. archive_directory_open() explains `is_default_path`.
 */
[[nodiscard]] struct error *archive_write(const char *directory_path, bool is_default_path,
					  int recording_fd, const struct profile *profile,
					  struct binary_paths paths, struct archive_counts *ret);
