/* Opens an input for reading, and decompresses it if it is compressed. */
#pragma once

#include "base/decompress.h"

struct input_file {
	int fd;	       /* a file, a directory or a pipe, whose content is not compressed */
	byte_vec head; /* the first FILE_HEAD_SIZE bytes, which were already read from `fd` */
	bool is_directory;
	uint64_t compressed_size; /* 0 unless the input was compressed */
	/* Why the compressed data ended early, or nullptr. */
	struct error *warning;
};

/* Returns whether `path` is "-". */
bool input_file_is_standard_input(const char *path);

/*
 * Opens `path`, or standard input, without reading it. Call input_file_close() even after an error.
 */
[[nodiscard]] struct error *input_file_open(struct input_file *file, const char *path);

/*
 * Fills `file->head`, unless the file is a directory. A compressed file is decompressed entirely,
 * unless `check_head` rejects its content. Other files are read no further, so that a huge or
 * endless input of no known format fails early.
 */
[[nodiscard]] struct error *input_file_read_head(struct input_file *file,
						 check_head_fn *check_head);

/* Opens the regular file at `path`, and reads its head. `file->fd` is left at offset 0. */
[[nodiscard]] struct error *input_file_open_regular(struct input_file *file, const char *path);
void input_file_close(struct input_file *file);
