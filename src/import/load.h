/* Loads profiles of any supported format from paths, and merges several into one. */
#pragma once

#include "base/file.h"
#include "import/importer.h"

/* Brackets the reading of each file, for a progress indicator. Both callbacks may be nullptr. */
struct load_observer {
	void (*begin_file)(void *context);
	void (*end_file)(void *context);
	void *context;
};

/*
 * Appends to `files` the .sonde files in the directory `path`, compressed or not, or else `path`
 * itself. A directory without .sonde files may be the output of `perf record --threads`.
 */
void load_expand_path(string_vec *files, const char *path);

/* Returns the name of `path` for messages. The path "-" means standard input. */
const char *load_get_display_name(const char *path);

/*
 * Fills the new `profile` from `files`, detecting the format of each. A file that is corrupt in
 * part is read as far as possible, and a warning is logged. Several files are merged, and
 * `options->observer` is then not called. An unreadable .sonde file among them is skipped with a
 * warning, unless no file is readable. After an error, destroy `profile` without using it.
 */
[[nodiscard]] struct error *load_profiles(const string_vec *files,
					  const struct import_options *options,
					  struct load_observer observer, struct profile *profile);

/* Passes the raw records of the file at `path` to `handler`. Fails unless the file is perf.data. */
[[nodiscard]] struct error *load_perf_data_records(const char *path,
						   struct perf_data_header *header,
						   struct perf_data_handler handler);
