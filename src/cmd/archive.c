/* `sonde archive`: copies a recording with its binaries and debug files. */
#include "export/archive.h"

#include "base/file.h"
#include "base/log.h"
#include "cmd/input.h"
#include "import/input_file.h"

#define DEFAULT_ARCHIVE_DIRECTORY "sonde-archive"

static struct error *create_archive(const struct input *input, const char *output_option)
{
	const char *output_directory = output_option ?: DEFAULT_ARCHIVE_DIRECTORY;
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_FREE char *path = input_get_first_path(input);
	struct archive_counts counts;

	TRY(input_load(input, profile));

	AUTO(input_file_close) struct input_file recording;

	TRY(input_file_open_regular(&recording, path));
	TRY(archive_write(output_directory, !output_option, recording.fd, profile,
			  input_get_binary_paths(input), &counts));
	log_info("%s holds the recording. Binaries: %zu, debug files: %zu, omitted: %zu\n"
		 "Next: sonde report --session-dir %s",
		 output_directory, counts.binary_count, counts.debug_file_count,
		 counts.omitted_count, output_directory);
	return nullptr;
}

static int run_archive(int argc, char **argv)
{
	AUTO_INPUT struct input input = { .no_inline = true };
	const char *output_directory = nullptr;
	const struct option_spec specs[] = {
		INPUT_OPTIONS(&input),
		OPTION_STRING("output-directory", 'o', "DIR",
			      "A new or empty directory (default: " DEFAULT_ARCHIVE_DIRECTORY ")",
			      &output_directory),
		{},
	};

	options_parse(&command_archive, specs, argc, argv);
	if (input.paths.count > 1)
		exit_with_usage_error(&command_archive, "expected one input: merge several first, "
							"with 'sonde export --format sonde'");
	if (input.paths.count && strcmp(input.paths.items[0], "-") == 0)
		exit_with_usage_error(&command_archive,
				      "cannot archive standard input: save it to a file first");
	return command_report_error(create_archive(&input, output_directory));
}

const struct command command_archive = {
	.name = "archive",
	.summary = "Copy a recording with its binaries and debug files",
	.examples = "  sonde archive -o slow-start\n"
		    "  sonde annotate --session-dir slow-start",
	.run = run_archive,
};
