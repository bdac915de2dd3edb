/*
 * Reads source lines for an output that is meant to be shared. A profile can name any file, so a
 * line is read only if the debug information of a local binary with the recorded identity names it.
 */
#pragma once

#include "analysis/source_files.h"
#include "image/binary_table.h"
#include "symbolize/resolver.h"

struct verified_source {
	struct binary_table binaries;
	struct resolver *resolver;
	struct source_files files;
};

/* `profile` and the strings of `paths` must outlive the result. */
struct verified_source verified_source_create(const struct profile *profile,
					      struct binary_paths paths);
void verified_source_free(struct verified_source *source);

/*
 * Returns the text of the innermost source line of `location_id`, as source_file_format_line()
 * does, or "" if the line cannot be verified. The caller frees the result.
 */
char *verified_source_read_line(struct verified_source *source, uint32_t location_id);
