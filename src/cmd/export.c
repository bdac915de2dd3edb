/* `sonde export`: converts a profile to one of the formats in export/formats.c. */
#include "cmd/arguments_option.h"
#include "cmd/export_job.h"
#include "cmd/recording_file.h"
#include "export/formats.h"
#include "image/binary_table.h"
#include "profile_file/writer.h"
#include "symbolize/hot_code.h"

/* Writes all events of the input as a .sonde file. */
static struct error *export_sonde_file(const struct input *input, const char *path)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO(recording_file_close) struct recording_file file = RECORDING_FILE_INITIALIZER;
	AUTO_STRING_VEC string_vec input_paths = {};

	TRY(input_load(input, profile));
	hot_code_store_in_profile(profile, input_get_binary_paths(input));
	if (strcmp(path, "-") == 0)
		return profile_file_write(profile, STDOUT_FILENO);
	input_list_files(input, profile, &input_paths);
	TRY(recording_file_open(
		&file, (struct output_request){ .path = path, .input_paths = &input_paths }));
	TRY(error_wrap(profile_file_write(profile, file.staged.fd), "%s", path));
	return recording_file_commit(&file);
}

/* Requests only the symbol information that `format` can store, since resolving more is slow. */
static void configure_symbolization(struct input *input, const struct export_format *format)
{
	bool skips_lines = format->has_only_file_names && input->no_inline;

	if (format->detail == RESOLVE_LINES && !skips_lines)
		input->import.detail = RESOLVE_LINES;
	/* Filters also match the names of inlined functions. */
	if (format->detail == RESOLVE_SYMBOLS && !filter_is_set(&input->filter))
		input->no_inline = true;
}

static struct error *export_profile(struct export_job *job, const struct export_format *format)
{
	if (format->is_binary && strcmp(job->output_path, "-") == 0 && isatty(STDOUT_FILENO))
		return error_create("--format %s is not for a terminal: name a file with -o",
				    format->name);
	configure_symbolization(&job->input, format);
	if (format->write)
		return export_job_run(job, format->write);
	if (job->input.event)
		exit_with_usage_error(&command_export,
				      "--format sonde stores all events: omit --event");
	return export_sonde_file(&job->input, job->output_path);
}

static int run_export(int argc, char **argv)
{
	static const char *const weight_names[] = { [EXPORT_WEIGHT_SAMPLES] = "samples",
						    [EXPORT_WEIGHT_TIME] = "time",
						    nullptr };
	AUTO_VEC(string_ref_vec) format_names = {};
	AUTO_VEC(byte_vec) format_help = {};

	for (size_t index = 0; index < export_format_count; index++) {
		vec_push(&format_names, export_formats[index].name);
		string_append_format(&format_help, "%s %s", index ? "," : "The output format:",
				     export_formats[index].name);
	}
	vec_push(&format_names, nullptr);
	vec_push(&format_help, '\0');

	AUTO_EXPORT_JOB struct export_job job = { .output_path = "-" };
	int format_index = -1;
	int weight = EXPORT_WEIGHT_SAMPLES;
	const struct option_spec specs[] = {
		INPUT_OPTIONS(&job.input),
		FILTER_OPTIONS(&job.input),
		EVENT_OPTION(&job.input),
		OPTION_CHOICE("format", 0, "NAME", (char *)format_help.items, &format_index,
			      .choices = format_names.items),
		OPTION_STRING("output", 'o', "FILE", "Write FILE (default: standard output)",
			      &job.output_path),
		OPTION_STRING("image", 0, "FILE",
			      "The binary that gmon output describes (default: the main program)",
			      &job.request.image),
		OPTION_CHOICE("weight", 0, "UNIT", "samples (the default), or time in microseconds",
			      &weight, .choices = weight_names),
		NO_SOURCE_OPTION(&job),
		WITH_ARGUMENTS_OPTION(&job.with_arguments),
		{},
	};

	options_parse(&command_export, specs, argc, argv);
	if (format_index < 0)
		exit_with_usage_error(&command_export,
				      "--format is required, as in --format folded");
	job.request.weight = weight;
	return command_report_error(export_profile(&job, &export_formats[format_index]));
}

const struct command command_export = {
	.name = "export",
	.summary = "Write a profile in another tool's format",
	.examples = "  sonde export --format svg -o flame.svg\n"
		    "  sonde export --format pprof --focus parse -o cpu.pb.gz\n"
		    "  sonde export --format folded --weight time -o stacks.txt\n"
		    "  sonde export --format sonde -i perf.data -o small.sonde",
	.run = run_export,
};
