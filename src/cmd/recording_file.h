/*
 * A .sonde output file. It has mode 0600, keeps the file that it replaces as FILE.old, and locks
 * both names against other sonde processes while it is open.
 */
#pragma once

#include "cmd/output_file.h"

struct recording_file {
	struct staged_file staged;
	char *backup_name;
	/* The name of the previous FILE.old, from an early commit until the recording succeeds. */
	char *displaced_name;
	bool replaces_input;
};
#define RECORDING_FILE_INITIALIZER { .staged = STAGED_FILE_INITIALIZER }

/* Opens `file->staged.fd`. The caller closes `file` even after an error. */
[[nodiscard]] struct error *recording_file_open(struct recording_file *file,
						struct output_request request);
/* Commits a complete file. */
[[nodiscard]] struct error *recording_file_commit(struct recording_file *file);
/* Commits a file that is still being written, and keeps FILE.old as FILE.old.displaced. */
[[nodiscard]] struct error *recording_file_commit_early(struct recording_file *file);
/* Removes FILE.old.displaced. Call it when the recording is complete and has samples. */
void recording_file_remove_displaced(const struct recording_file *file);
void recording_file_close(struct recording_file *file);
