/* A cache of the source files that debug information refers to. */
#pragma once

#include <time.h>

#include "analysis/annotation.h"
#include "base/map.h"
#include "base/string_table.h"

struct source_file {
	/* The error that prevented reading the file, or 0. */
	int errno_value;
	struct timespec modification_time;
	/* The unescaped lines, without their terminators. They point into `bytes`. */
	VEC(char *) lines;
	byte_vec bytes;
};

/* To initialize a cache, zero it and set `paths`. */
struct source_files {
	struct annotation_paths paths;
	struct string_table names;
	struct map by_name;
};

const struct source_file *source_files_get(struct source_files *files, const char *path);
void source_files_free(struct source_files *files);

/*
 * Returns the 1-based `line`, escaped and with tabs expanded, or "" if it is past the end of
 * `file`. The caller frees it.
 */
char *source_file_format_line(const struct source_file *file, uint32_t line);
