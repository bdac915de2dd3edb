/* `sonde stat`: counts events without sampling. */
#include "base/clock.h"
#include "cmd/output_file.h"
#include "cmd/stat_counters.h"
#include "cmd/target_options.h"
#include "os/child_process.h"
#include "report/stat_view.h"

#define DEFAULT_EVENTS                                                                         \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches," \
	"branch-misses"

struct stat_job {
	char **command;
	struct target target;
	uint64_t duration_ns;
	event_spec_vec events;
	stat_table rows; /* The elapsed time, followed by one row for each event. */
	struct child_process child;
	uint64_t remaining_run_count; /* including the current run */

	FILE *out;
	const char *separator;
	bool prints_json;
};

/* Handles pending signals, and returns whether the command has exited or sonde was interrupted. */
static bool handle_signals(struct child_process *child)
{
	if (child_process_has_command(child))
		return child_process_try_reap(child);
	return child_process_read_signal(child) > 0;
}

/* Waits until the command or the target exits, --duration expires or a signal ends the run. */
static void wait_until_finished(struct stat_job *job, struct stat_counters *counters)
{
	constexpr int POLL_INTERVAL_MS = 10;
	uint64_t deadline_ns =
		job->duration_ns ? clock_get_monotonic_ns() + job->duration_ns : UINT64_MAX;
	int timeout_ms =
		child_process_has_command(&job->child) && !job->duration_ns ? -1 : POLL_INTERVAL_MS;

	while (!handle_signals(&job->child) && clock_get_monotonic_ns() < deadline_ns &&
	       !target_has_exited(&job->target))
		stat_counters_poll(counters, job->child.signal_fd, timeout_ms);
}

static struct error *count_events(struct stat_job *job)
{
	AUTO(scope_close) struct scope scope;
	AUTO(stat_counters_close) struct stat_counters counters = {};

	TRY(scope_open(&scope, &job->target, job->child.pid));
	TRY(stat_counters_open(&counters, &job->events, job->rows.items + 1, &scope));

	uint64_t start_ns = clock_get_monotonic_ns();
	TRY(child_process_start(&job->child));
	if (job->remaining_run_count == 1)
		child_process_release_pipes(&job->child, job->out == stdout);
	wait_until_finished(job, &counters);
	vec_push(&job->rows.items[0].counts, clock_get_monotonic_ns() - start_ns);

	/* The resource usage is known once the command is reaped. */
	bool has_usage = scope.kind == SCOPE_COMMAND && !child_process_get_pid(&job->child);
	stat_counters_read(&counters, has_usage ? &job->child.status.usage : nullptr);
	return nullptr;
}

static struct error *run_once(struct stat_job *job)
{
	struct error *error =
		child_process_prepare(&job->child, &(struct child_options){ .argv = job->command });

	if (!error)
		error = count_events(job);
	child_process_close(&job->child);
	return error;
}

static void add_events(struct stat_job *job, const char *event_list)
{
	struct error *error = event_specs_parse(event_list, &job->events);

	if (error)
		exit_with_usage_error(&command_stat, "%s", error->message);
}

static void free_stat_job(struct stat_job *job)
{
	vec_foreach(row, &job->rows) {
		free(row->name);
		free(row->detached_program);
		vec_free(&row->counts);
	}
	vec_free(&job->rows);
	event_specs_free(&job->events);
	target_free(&job->target);
}

static struct error *run_repeatedly(struct stat_job *job)
{
	vec_push(&job->rows, (struct stat_row){ .name = xstrdup("elapsed"),
						.is_time = true,
						.min_running_fraction = 1 });
	vec_foreach(event, &job->events)
		vec_push(&job->rows, stat_row_from_event(event));
	for (; job->remaining_run_count; job->remaining_run_count--) {
		TRY(run_once(job));
		if (WIFSIGNALED(job->child.status.wait_status))
			break;
	}
	return nullptr;
}

static struct error *run_and_print(void *context, FILE *out)
{
	struct stat_job *job = context;

	job->out = out;
	TRY(run_repeatedly(job));
	if (job->prints_json)
		stat_print_json(out, &job->rows);
	else if (job->separator)
		stat_print_separated(out, &job->rows, job->separator);
	else
		stat_print(out, &job->rows);
	return nullptr;
}

static int run_stat(int argc, char **argv)
{
	AUTO_VEC(string_ref_vec) event_lists = {};
	AUTO(free_stat_job) struct stat_job job = { .remaining_run_count = 1 };
	struct target_options target = {};
	const char *output_path = nullptr;
	const struct option_spec specs[] = {
		OPTION_LIST("event", 'e', "EVENT", "The events to count, separated by commas",
			    &event_lists),
		TARGET_OPTIONS(&target),
		OPTION_DURATION("duration", 0, "TIME", "Stop counting after TIME", &job.duration_ns,
				.min = 1),
		OPTION_NUMBER("repeat", 'r', "N",
			      "Run N times, and print means with 95% confidence intervals",
			      &job.remaining_run_count, .min = 1, .max = 1000000),
		OPTION_STRING("field-separator", 'x', "SEP", "Print fields with SEP between them",
			      &job.separator),
		OPTION_FLAG("json", 'j', "Print JSON", &job.prints_json),
		OPTION_STRING("output", 'o', "FILE",
			      "Write the counts to FILE, or to standard output for - (default: "
			      "standard error)",
			      &output_path),
		{},
	};

	job.command = options_parse(&command_stat, specs, argc, argv);
	job.target = target_options_parse(&command_stat, &target, job.command);
	if (!event_lists.count)
		add_events(&job, DEFAULT_EVENTS);
	vec_foreach(event_list, &event_lists)
		add_events(&job, *event_list);

	struct output_request output = { .path = output_path };
	struct error *error = output_path ? output_file_write_stream(output, run_and_print, &job)
					  : run_and_print(&job, stderr);
	if (command_report_error(error))
		return job.child.status.exec_errno
			       ? child_process_propagate_status(job.child.status)
			       : EXIT_SONDE_FAILED;
	return child_process_propagate_status(job.child.status);
}

const struct command command_stat = {
	.name = "stat",
	.summary = "Run a command and count its events",
	.usage = "[-- CMD [ARG...]]",
	.examples =
		"  sonde stat -- make\n  sonde stat -r 10 -e task-clock,page-faults -- ./program",
	.runs_program = true,
	.run = run_stat,
};
