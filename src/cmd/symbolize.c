/* `sonde symbolize`: symbolizes a recording again with additional debug files. */
#include <errno.h>

#include "base/file.h"
#include "base/log.h"
#include "cmd/input.h"
#include "cmd/recording_file.h"
#include "import/input_file.h"
#include "profile_file/writer.h"
#include "symbolize/resymbolize.h"

static const struct image *find_binary(struct binary_table *binaries, uint32_t image_id,
				       struct debuginfod_session *debuginfod)
{
	const struct profile_image *recorded = &binaries->profile->images.items[image_id];
	const struct image *image =
		binary_table_find_or_fetch_image(binaries, image_id, debuginfod);

	if (!image && recorded->kind == IMAGE_ELF)
		log_info("%s %s; its symbols are unchanged", recorded->path,
			 binary_table_get_failure_reason(binaries, image_id));
	return image;
}

/* Returns the number of locations whose symbols improved. */
static size_t resymbolize_profile(struct profile *profile, struct binary_paths paths,
				  const char *debug_directory)
{
	AUTO_BINARY_TABLE struct binary_table binaries = binary_table_create(profile, paths);
	AUTO_VEC(VEC(const struct image *)) images = {};
	struct debug_search search = { debug_directory, debuginfod_session_create() };

	for (size_t image_id = 0; image_id < profile->images.count; image_id++)
		vec_push(&images, find_binary(&binaries, image_id, search.debuginfod));

	struct resymbolize_request request = {
		.symbols = profile->symbols,
		.locations = profile->locations.items,
		.images = images.items,
		.location_count = profile->locations.count,
		.image_count = images.count,
		.detail = RESOLVE_LINES,
	};
	size_t improved_count = resymbolize_with_debug_files(&request, &search);

	debuginfod_session_destroy(search.debuginfod);
	return improved_count;
}

static struct error *check_directory(const char *option, const char *path)
{
	AUTO_CLOSE int fd = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	return path && fd < 0 ? error_from_errno(errno, "cannot open %s %s", option, path)
			      : nullptr;
}

/* Fails unless `path` is a .sonde file, since by default the output replaces the input. */
static struct error *check_format(const char *path)
{
	AUTO(input_file_close) struct input_file file;

	TRY(input_file_open_regular(&file, path));
	if (!profile_file_has_magic(file.head.items, file.head.count))
		return error_create("%s is not a .sonde file", path);
	return nullptr;
}

static struct error *symbolize_file(const struct input *input, struct output_request output,
				    const char *debug_directory)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO(recording_file_close) struct recording_file file = RECORDING_FILE_INITIALIZER;
	AUTO_STRING_VEC string_vec input_paths = {};

	TRY(check_directory("--symfs", input->import.symfs));
	TRY(check_directory("--debug-dir", debug_directory));
	TRY(check_format(input->paths.items[0]));
	input_list_files(input, nullptr, &input_paths);
	output.input_paths = &input_paths;
	/* The lock is taken first, so that no recorder replaces the input after it was read. */
	TRY(recording_file_open(&file, output));
	TRY(input_load(input, profile));

	size_t improved_count =
		resymbolize_profile(profile, input_get_binary_paths(input), debug_directory);
	TRY(error_wrap(profile_file_write(profile, file.staged.fd), "%s", output.path));
	TRY(recording_file_commit(&file));
	log_info("%s has improved symbols for %zu of %zu locations", output.path, improved_count,
		 profile->locations.count);
	return nullptr;
}

static int run_symbolize(int argc, char **argv)
{
	const char *path = nullptr, *output_path = nullptr, *debug_directory = nullptr;
	struct input input = { .paths = { .items = &path, .count = 1 } };
	const struct option_spec specs[] = {
		OPTION_STRING("input", 'i', "FILE",
			      "The recording (default: " DEFAULT_PROFILE_PATH ")", &path),
		OPTION_STRING("output", 'o', "FILE",
			      "Write FILE (default: the input, kept as FILE.old)", &output_path),
		OPTION_STRING("symfs", 0, "DIR",
			      "Search for binaries and debug files under the root DIR",
			      &input.import.symfs),
		OPTION_STRING("debug-dir", 0, "DIR", "Search for debug files in DIR",
			      &debug_directory),
		{},
	};

	options_parse(&command_symbolize, specs, argc, argv);
	if (output_path && strcmp(output_path, "-") == 0)
		exit_with_usage_error(&command_symbolize, "give -o a file or a named pipe");

	struct output_request output = { .is_default_path = !output_path && !path };

	path = path ?: DEFAULT_PROFILE_PATH;

	/* The output is not compressed, so its name must not say that it is. */
	AUTO_FREE char *default_output_path = xstrndup(path, decompress_get_stem_length(path));

	output.path = output_path ?: default_output_path;
	return command_report_error(symbolize_file(&input, output, debug_directory));
}

const struct command command_symbolize = {
	.name = "symbolize",
	.summary = "Symbolize a recording again with additional debug files",
	.examples = "  sonde symbolize\n"
		    "  sonde symbolize -i server.sonde --debug-dir build/debug",
	.run = run_symbolize,
};
