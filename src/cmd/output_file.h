/* The output file of a command, which never replaces an input or the file of a running recorder. */
#pragma once

#include <stdio.h>

#include "base/staged_file.h"

struct output_request {
	/* "-" means standard output. The string must outlive the file. */
	const char *path;
	/* Whether `path` is a default, so that a symbolic link there is not followed. */
	bool is_default_path;
	/* The files that the command reads, or nullptr. */
	const string_vec *input_paths;
};

struct output_file {
	struct staged_file staged;
	FILE *stream;
	char *buffer;
};
#define OUTPUT_FILE_INITIALIZER { .staged = STAGED_FILE_INITIALIZER }

/* Opens `file->stream`. The caller closes `file` even after an error. */
[[nodiscard]] struct error *output_file_open(struct output_file *file,
					     struct output_request request);
/* Like output_file_open(), but redirects stdout to the file. `file->stream` is stdout. */
[[nodiscard]] struct error *output_file_open_as_stdout(struct output_file *file,
						       struct output_request request);
/* Flushes the stream, checks it for write errors, and replaces the destination. */
[[nodiscard]] struct error *output_file_commit(struct output_file *file);
/* Closes `file`. Without a commit, the destination is unchanged. */
void output_file_close(struct output_file *file);

/* Opens the file, calls `write` with its stream, and commits it if `write` succeeds. */
[[nodiscard]] struct error *
output_file_write_stream(struct output_request request,
			 struct error *(*write)(void *context, FILE *out), void *context);

/* Returns the item of `request->input_paths` that leads to the file `status`, or nullptr. */
const char *output_request_find_input(const struct output_request *request,
				      const struct stat *status);
/* Fails if output_request_find_input() finds an input. */
[[nodiscard]] struct error *output_request_check_inputs(const struct output_request *request,
							const struct stat *status);
