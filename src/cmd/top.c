/* `sonde top`: records into a pipe on one thread and displays the samples on another. */
#include <errno.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/thread_pool.h"
#include "cmd/captured_output.h"
#include "cmd/sampling_options.h"
#include "tui/top.h"

struct recording {
	struct recorder *recorder;
	int pipe_fd;
};

/* The entry point of the recording thread. Closes the pipe and returns a `struct error *`. */
static void *run_recording_thread(void *argument)
{
	const struct recording *recording = argument;
	struct profile_writer *writer = profile_writer_create(recording->pipe_fd);
	struct error *error =
		recorder_run(recording->recorder, &(struct recorder_output){ .writer = writer });

	profile_writer_destroy(writer);
	close(recording->pipe_fd);
	return error;
}

/*
 * Starts the recording thread. Without a command, curses redraws in its handlers of SIGWINCH and
 * SIGTSTP, so only the display thread may receive them.
 */
static pthread_t start_recording_thread(struct recording *recording)
{
	sigset_t display_signals, saved_mask;

	sigemptyset(&display_signals);
	sigaddset(&display_signals, SIGWINCH);
	sigaddset(&display_signals, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &display_signals, &saved_mask);

	pthread_t thread = thread_start("sonde-drain", run_recording_thread, recording);
	pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
	return thread;
}

/*
 * Stops the recording with SIGTERM, which is forwarded to the command if there is one, and drains
 * the pipe so that the recorder's writes cannot block.
 */
static void stop_recording(int fd)
{
	char discarded[4 * KIB];

	kill(getpid(), SIGTERM);
	while (TEMP_FAILURE_RETRY(read(fd, discarded, sizeof(discarded))) > 0)
		;
}

/*
 * Runs the recorder and the display. The display parses a .sonde stream, so the two threads share
 * no memory. `*ret_ended` is set if the recording ended before the user quit.
 */
static struct error *record_and_display(struct recorder *recorder,
					const struct top_options *options, bool *ret_ended)
{
	void *recorder_error;
	int pipe_fds[2];

	TRY(recorder_start(recorder));
	if (pipe2(pipe_fds, O_CLOEXEC))
		return error_from_errno(errno, "cannot create a pipe");

	struct recording recording = { recorder, pipe_fds[1] };
	pthread_t thread = start_recording_thread(&recording);
	struct error *error = top_run(pipe_fds[0], options, ret_ended);
	if (!*ret_ended)
		stop_recording(pipe_fds[0]);
	pthread_join(thread, &recorder_error);
	close(pipe_fds[0]);
	if (recorder_error)
		error_free(error);
	return recorder_error ?: error;
}

/* The outcome of a run. */
struct top_result {
	struct child_status status;
	/* The recording ended before the user quit. */
	bool has_ended;
};

/* `output` is nullptr unless the command's terminal output is captured. */
static struct error *run_recorder(const struct record_options *record_options,
				  const struct top_options *display_options,
				  struct captured_output *output, struct top_result *result)
{
	struct recorder *recorder;

	TRY(recorder_create(record_options, &recorder));
	if (output) {
		/* Otherwise curses ignores it during each redraw, which discards a pending one. */
		signal(SIGTSTP, SIG_IGN);
		captured_output_start(output);
	}

	struct error *error = record_and_display(recorder, display_options, &result->has_ended);
	result->status = recorder_destroy(recorder);
	return error;
}

/* Runs a command whose terminal the TUI occupies. */
static struct error *run_recorder_behind_tui(struct record_options record_options,
					     struct top_options display_options,
					     struct top_result *result)
{
	AUTO(captured_output_close) struct captured_output output;
	int socket_fds[2];

	TRY(captured_output_open(&output));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_fds))
		return error_from_errno(errno, "cannot create a socket pair for the display");

	AUTO_CLOSE int relay_end_fd = socket_fds[0];
	AUTO_CLOSE int display_end_fd = socket_fds[1];
	struct child_display display = { .stream_fds = output.stream_fds,
					 .event_fd = relay_end_fd };

	record_options.display = &display;
	display_options.job_event_fd = display_end_fd;
	return run_recorder(&record_options, &display_options, &output, result);
}

static int run_top(int argc, char **argv)
{
	struct sampling_options sampling = SAMPLING_DEFAULTS;
	struct top_options display_options = { .refresh_interval_ns = NS_PER_S,
					       .window_ns = 10 * NS_PER_S,
					       .row_limit = 20,
					       .job_event_fd = -1 };
	const struct option_spec specs[] = {
		OPTION_DURATION("delay", 'd', "TIME", "The refresh interval (default: 1 s)",
				&display_options.refresh_interval_ns, .min = 100 * NS_PER_MS),
		OPTION_DURATION("window", 0, "TIME",
				"Show the samples of the last TIME (default: 10 s)",
				&display_options.window_ns, .min = 100 * NS_PER_MS),
		OPTION_NUMBER("limit", 'E', "N",
			      "The number of rows in text output, or all for 0 (default: 20)",
			      &display_options.row_limit, .max = UINT32_MAX),
		SAMPLING_OPTIONS(&sampling),
		{},
	};
	char **operands = options_parse(&command_top, specs, argc, argv);
	struct record_options record_options =
		sampling_options_to_record_options(&command_top, &sampling, operands);
	struct top_result result = {};

	display_options.row_limit = display_options.row_limit ?: SIZE_MAX;
	record_options.uses_stdout = true;

	struct error *error =
		record_options.command[0] && isatty(STDOUT_FILENO)
			? run_recorder_behind_tui(record_options, display_options, &result)
			: run_recorder(&record_options, &display_options, nullptr, &result);
	bool has_failed = command_report_error(error) != EXIT_SUCCESS;

	record_options_free(&record_options);
	if (result.has_ended || result.status.exec_errno)
		return child_process_propagate_status(result.status);
	return has_failed ? EXIT_SONDE_FAILED : EXIT_SUCCESS;
}

const struct command command_top = {
	.name = "top",
	.summary = "Show the hottest functions in real time",
	.usage = "[-- CMD [ARG...]]",
	.examples = "  sonde top -p 1234\n"
		    "  sonde top -d 5 --window 5 -- make -j8 > top.log\n",
	.runs_program = true,
	.run = run_top,
};
