/* `sonde record`: records a profile into a file, or into a series of files. */
#include "base/log.h"
#include "cmd/continuous.h"
#include "cmd/recording_file.h"
#include "cmd/sampling_options.h"
#include "profile_file/reader.h"
#include "report/summary.h"

static void add_to_summary(void *summary, const struct profile *profile)
{
	summary_add_samples(summary, profile);
}

static struct error *commit_recording(void *file)
{
	return recording_file_commit_early(file);
}

/* The recorder's profile keeps no samples, but it keeps the frames of their stacks. */
static bool has_samples(const struct profile *profile)
{
	return profile->nodes.count > STACK_ROOT_COUNT;
}

static struct error *record_to_file(struct recorder *recorder, struct recording_file *file,
				    bool quiet)
{
	const char *output_path = file->staged.path;
	AUTO(summary_free) struct summary summary = {};

	TRY(recorder_start(recorder));

	struct profile_writer *writer = profile_writer_create(file->staged.fd);

	/* The file replaces an earlier recording only when it has become readable. */
	profile_writer_set_first_chunk_callback(
		writer, (struct first_chunk_callback){ commit_recording, file });

	struct recorder_output output = {
		.writer = writer,
		.observer = { add_to_summary, &summary },
		.use_debuginfod = true,
	};
	struct error *error = recorder_run(recorder, &output);

	if (!error && has_samples(recorder_get_profile(recorder)))
		recording_file_remove_displaced(file);
	if (!error && !quiet)
		summary_print(stderr, &summary, recorder_get_profile(recorder), output_path,
			      profile_writer_get_size(writer));
	profile_writer_destroy(writer);
	/* Clear EPIPE, which command_report_error() ignores: here a closed pipe loses samples. */
	if (error)
		error->errno_value = 0;
	return error_wrap(error, "%s", output_path);
}

static struct error *record_profile(struct recorder *recorder, struct continuous *continuous,
				    struct recording_file *file, const char *output_path,
				    bool quiet)
{
	const struct runtime_kind *runtime = recorder_get_configured_runtime(recorder);

	if (runtime && !quiet)
		log_info("setting %s, so that %s writes symbols for its JIT code (disable with "
			 "--no-runtime-setup)",
			 runtime->variables->name, runtime->name);
	if (continuous->interval_ns)
		return continuous_record(continuous, recorder, output_path, quiet);
	return record_to_file(recorder, file, quiet);
}

static int run_record(int argc, char **argv)
{
	struct sampling_options sampling = SAMPLING_DEFAULTS;
	struct continuous continuous = {};
	const char *output_path = nullptr;
	const char *control = nullptr;
	uint64_t duration_ns = 0;
	uint64_t delay_ns = 0;
	bool quiet = false;
	const struct option_spec specs[] = {
		OPTION_STRING("output", 'o', "FILE",
			      "Write FILE (default: " DEFAULT_PROFILE_PATH ")", &output_path),
		OPTION_FLAG("quiet", 'q', "Print no summary", &quiet),
		OPTION_DURATION("duration", 0, "TIME",
				"Stop after TIME: seconds, or with a unit, as in 500ms",
				&duration_ns, .min = 1),
		OPTION_DURATION("delay", 'D', "MS",
				"Start after MS milliseconds; -1 starts with sampling disabled",
				&delay_ns, .max = UINT32_MAX * NS_PER_S, .default_unit = NS_PER_MS,
				.minus_one_value = START_PAUSED),
		OPTION_STRING("control", 0, "fifo:PATH[,ACK]",
			      "Read enable, disable and stop commands from a FIFO, or from fd:N",
			      &control),
		SAMPLING_OPTIONS(&sampling),
		CONTINUOUS_OPTIONS(&continuous),
		{},
	};
	char **operands = options_parse(&command_record, specs, argc, argv);
	struct record_options options =
		sampling_options_to_record_options(&command_record, &sampling, operands);
	AUTO(recording_file_close) struct recording_file file = RECORDING_FILE_INITIALIZER;
	struct recorder *recorder = nullptr;

	options.duration_ns = duration_ns;
	options.delay_ns = delay_ns;
	options.control = control;
	continuous_prepare(&continuous);
	options.interval_ns = continuous.interval_ns;
	if (output_path && strcmp(output_path, "-") == 0)
		exit_with_usage_error(&command_record, "standard output belongs to the profiled "
						       "command; give -o a file or a named pipe");

	/* Opening a FIFO waits for a reader, so it must precede the blocking of signals. */
	struct output_request output = { .path = output_path ?: DEFAULT_PROFILE_PATH,
					 .is_default_path = !output_path };
	struct error *error = continuous.interval_ns ? nullptr : recording_file_open(&file, output);

	if (!error)
		error = recorder_create(&options, &recorder);
	if (!error)
		error = record_profile(recorder, &continuous, &file, output_path, quiet);

	bool has_failed = command_report_error(error) != EXIT_SUCCESS;
	if (recorder && recorder_is_command_running(recorder))
		log_info("recording has ended; %s is still running", options.command[0]);

	struct child_status status = recorder_destroy(recorder);
	record_options_free(&options);
	continuous_free(&continuous);
	if (has_failed && !status.exec_errno)
		return EXIT_SONDE_FAILED;
	return child_process_propagate_status(status);
}

const struct command command_record = {
	.name = "record",
	.summary = "Sample the stacks of a command, running processes or the system",
	.usage = "[-- CMD [ARG...]]",
	.examples = "  sonde record -- make -j8\n"
		    "  sonde record -p 1234 --off-cpu --duration 10\n"
		    "  sonde record -F 5000 -o fast.sonde -- ./server --once\n"
		    "  sonde record -a -F 99 --every 10s --push https://pyroscope.example\n",
	.runs_program = true,
	.run = run_record,
};
