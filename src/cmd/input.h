/* The input and filter options of the commands that read profiles. */
#pragma once

#include "analysis/filter.h"
#include "base/file.h"
#include "cmd/options.h"
#include "image/binary_table.h"
#include "import/importer.h"
#include "profile_file/reader.h"

struct input {
	/* The input files and directories. If there are none, the default file is read. */
	string_ref_vec paths;
	/* The directory of the default file, or nullptr for the working directory. */
	const char *session_directory;
	/* The value of --event, or nullptr. */
	const char *event;
	bool no_inline;
	struct import_options import;
	struct filter filter;
	/*
	 * If not nullptr, receives each row's index before filtering. Stays empty without a filter.
	 */
	u64_vec *original_row_indexes;
};

/* Frees what parsing INPUT_OPTIONS() allocated. */
static inline void input_free(struct input *input)
{
	vec_free(&input->paths);
}
#define AUTO_INPUT AUTO(input_free)

// clang-format off
#define INPUT_OPTIONS(target) \
	OPTION_LIST("input", 'i', "FILE", "Read FILE, a directory of .sonde files, or standard input for -. Several are " \
	  "merged (default: " DEFAULT_PROFILE_PATH ", then perf.data)", &(target)->paths, \
	  .operand_pattern = "@(*.sonde|*.data)?(.old)"), \
	OPTION_STRING("symfs", 0, "DIR", "Search for perf.data's binaries under DIR", &(target)->import.symfs), \
	OPTION_STRING("image-path", 0, "DIRS", "Search for perf.data's binaries by base name in these " \
	  "comma-separated directories", &(target)->import.image_path), \
	OPTION_STRING("session-dir", 0, "DIR", "Read DIR/" DEFAULT_PROFILE_PATH ", or else DIR/perf.data", \
	  &(target)->session_directory), \
	OPTION_STRING("kallsyms", 0, "FILE", "Read the kernel symbols for perf.data from FILE", &(target)->import.kallsyms), \
	OPTION_FLAG("no-inline", 0, "Attribute inlined functions to their callers", &(target)->no_inline)

#define FILTER_OPTIONS(target) \
	OPTION_STRING("time", 0, "START,END", "Only samples in this time range: seconds as script shows them, +SECONDS " \
	  "from the first sample, or percentages such as 10%-30% or 10%/2", &(target)->filter.time), \
	OPTION_STRING("pid", 0, "LIST", "Only these processes", &(target)->filter.pids), \
	OPTION_STRING("tid", 0, "LIST", "Only these threads", &(target)->filter.tids), \
	OPTION_STRING("comms", 'c', "LIST", "Only threads with these names or globs", &(target)->filter.comms), \
	OPTION_STRING("cpu", 'C', "LIST", "Only these CPUs, such as 0,2-5", &(target)->filter.cpus), \
	OPTION_STRING("dsos", 'd', "LIST", "Only samples taken in these images", &(target)->filter.dsos), \
	OPTION_FLAG("on-cpu", 0, "Exclude off-CPU time", &(target)->filter.on_cpu), \
	OPTION_STRING("focus", 0, "REGEX", "Only stacks with a function that matches", &(target)->filter.focus), \
	OPTION_STRING("ignore", 0, "REGEX", "Exclude stacks with a function that matches", &(target)->filter.ignore)
// clang-format on

#define EVENT_OPTION(target) \
	OPTION_STRING("event", 0, "NAME", "Show this event, if there are several", &(target)->event)

static inline struct binary_paths input_get_binary_paths(const struct input *input)
{
	return (struct binary_paths){ input->import.symfs ?: input->session_directory,
				      input->import.image_path };
}

/* Returns the first input path, or the default path. The caller frees the result. */
char *input_get_first_path(const struct input *input);

/*
 * Appends to `paths` the files that an output must not replace: the inputs, the files of an input
 * directory, and the binaries of `profile` unless that is nullptr.
 */
void input_list_files(const struct input *input, const struct profile *profile, string_vec *paths);

/*
 * Loads and filters the inputs into the empty `profile`. A corrupt file is read as far as possible,
 * with a warning. Exits with EXIT_USAGE if a filter is invalid.
 */
[[nodiscard]] struct error *input_load(const struct input *input, struct profile *profile);

/* Passes the raw records of the first input to `handler`. Fails unless the input is perf.data. */
[[nodiscard]] struct error *input_read_records(const struct input *input,
					       struct perf_data_header *header,
					       struct perf_data_handler handler);

/*
 * Stores in `*ret` the index of the event named by --event. Without that option, selects the
 * default event or the one with the most samples, and logs the selection.
 */
[[nodiscard]] struct error *input_select_event(const struct input *input,
					       const struct profile *profile, uint32_t *ret);
