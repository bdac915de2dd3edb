/* Owns the objects of a recording, and connects the capture to the processing thread. */
#include "record/recorder.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "bpf/object.h"
#include "record/drain_loop.h"
#include "record/metadata.h"
#include "record/synthesize.h"

/* Each pass attaches to the threads that unattached threads created during the previous pass. */
constexpr size_t MAX_ATTACH_PASS_COUNT = 8;
constexpr int HIGHEST_PRIORITY_NICE_VALUE = -20;
constexpr unsigned MIN_SPARE_FD_COUNT = 16;

struct recorder {
	const struct record_options *options;
	struct child_process child;
	struct control control;
	struct capture capture;
	struct perf_map_setup perf_map_setup;
	struct profile *profile;
};

/* Each event and mapped file needs a descriptor. The command, already forked, keeps its limit. */
static void raise_fd_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static struct error *attach_new_threads(struct capture *capture, const struct target *target)
{
	while (capture->max_event_id_by_attach_pass.count < MAX_ATTACH_PASS_COUNT) {
		AUTO_VEC(int_vec) tids = scope_add_new_threads(&capture->scope, target);

		if (!tids.count)
			break;
		TRY(capture_add_threads(capture, tids));
	}
	return nullptr;
}

static struct error *prepare_command(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	const struct runtime_kind *runtime =
		options->no_runtime_setup ? nullptr : runtime_find_by_command(options->command);

	recorder->perf_map_setup.monitor_all_processes =
		options->target.pids.count || options->target.tids.count;
	recorder->perf_map_setup.may_attach = !options->no_runtime_setup;
	TRY(child_process_prepare(
		&recorder->child,
		&(struct child_options){ .argv = options->command,
					 .variables = runtime ? runtime->variables : nullptr,
					 .display = options->display }));
	if (runtime)
		perf_map_setup_handle_launch(&recorder->perf_map_setup, runtime, options->command,
					     child_process_get_pid(&recorder->child));
	return nullptr;
}

static void log_bpf_load_errors(const struct capture *capture)
{
	if (capture->bpf_error)
		log_error("sampling without BPF: %s", capture->bpf_error->message);
	if (capture->off_cpu_error)
		log_error("sampling waits without BPF: %s", capture->off_cpu_error->message);
	for (size_t i = 0; i < capture->sampler_count; i++) {
		const struct sampler *sampler = &capture->samplers[i];

		if (sampler->bpf_load_error)
			log_error("sampling %s without BPF: %s", sampler->name,
				  sampler->bpf_load_error->message);
	}
}

static struct error *open_capture(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct capture *capture = &recorder->capture;
	struct capture_options capture_options = {
		.target = &options->target,
		.command_pid = child_process_get_pid(&recorder->child),
		.events = &options->events,
		.sampling = options->sampling,
	};

	capture_options.sampling.start_paused =
		options->delay_ns || target_is_attached(&options->target);
	TRY(capture_open(capture, &capture_options));
	if (bpf_object_is_debug_enabled())
		log_bpf_load_errors(capture);
	if (capture->scope.kind == SCOPE_PROCESS_TREES && capture_has_per_thread_events(capture))
		TRY(attach_new_threads(capture, &options->target));
	return nullptr;
}

static struct error *open_resources(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;

	TRY(control_open(&recorder->control, options->control));
	TRY(prepare_command(recorder));
	raise_fd_limit();
	/*
	 * sonde needs little CPU time, but among many busy threads it would get even less. This
	 * fails without CAP_SYS_NICE, which is harmless.
	 */
	setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY_NICE_VALUE);
	TRY(open_capture(recorder));
	if (!file_has_spare_descriptors(MIN_SPARE_FD_COUNT))
		return error_create(
			"fewer than %u file descriptors remain for the target's binaries; "
			"raise the limit with `ulimit -n`",
			MIN_SPARE_FD_COUNT);
	metadata_add_to_profile(recorder->profile, &recorder->capture, &options->target,
				options->command);
	return nullptr;
}

struct error *recorder_create(const struct record_options *options, struct recorder **ret)
{
	struct recorder *recorder = xmalloc(sizeof(*recorder));

	*recorder = (struct recorder){
		.options = options,
		.control = { .command_fd = -1, .ack_fd = -1 },
		.profile = profile_create(),
	};

	struct error *error = open_resources(recorder);
	if (error)
		recorder_destroy(MOVE_POINTER(recorder));
	*ret = recorder;
	return error;
}

struct error *recorder_start(struct recorder *recorder)
{
	uint64_t now_ns = clock_get_monotonic_ns();

	recorder->capture.last_drain_ns = now_ns;
	recorder->profile->start_timestamp_ns = now_ns;
	recorder->profile->start_realtime_ns = clock_read_ns(CLOCK_REALTIME);
	TRY(child_process_start(&recorder->child));
	child_process_release_pipes(&recorder->child, recorder->options->uses_stdout);
	return nullptr;
}

/*
 * Submits the current threads and mappings of the scope's processes. The events have the timestamp
 * 0, so that all records since the perf events were opened are applied after them.
 */
static void submit_running_processes(const struct recorder *recorder,
				     struct processing_thread *processing_thread)
{
	AUTO_VEC(u32_vec) pids =
		scope_list_processes(&recorder->capture.scope, &recorder->options->target);
	struct batch *batch = processing_thread_acquire_batch(processing_thread);

	vec_foreach(pid, &pids)
		synthesize_process_events(*pid, 0, batch);
	processing_thread_submit_batch(processing_thread, batch);
}

static void drain_until_end(struct recorder *recorder, struct processing_thread *processing_thread)
{
	const struct record_options *options = recorder->options;
	struct drain_loop_options loop_options = {
		.target = &options->target,
		.capture = &recorder->capture,
		.child = &recorder->child,
		.control = &recorder->control,
		.processing_thread = processing_thread,
		.waits_for_enable = options->delay_ns == START_PAUSED,
		.delay_ns = options->delay_ns,
		.duration_ns = options->duration_ns,
		.interval_ns = options->interval_ns,
	};

	if (target_is_attached(&options->target))
		submit_running_processes(recorder, processing_thread);
	drain_loop_run(&loop_options);

	struct batch *final_batch = processing_thread_acquire_batch(processing_thread);
	capture_finish(&recorder->capture, final_batch);
	processing_thread_submit_batch(processing_thread, final_batch);
}

struct error *recorder_run(struct recorder *recorder, const struct recorder_output *output)
{
	struct processing_thread *processing_thread =
		processing_thread_start(&(struct processing_options){
			.capture = &recorder->capture,
			.stack_size_feedback = recorder->capture.stack_size_feedback,
			.perf_map_setup = &recorder->perf_map_setup,
			.profile = recorder->profile,
			.writer = output->writer,
			.rotator = output->rotator,
			.observer = output->observer,
			.use_debuginfod = output->use_debuginfod,
		});

	drain_until_end(recorder, processing_thread);
	return processing_thread_stop(processing_thread);
}

const struct profile *recorder_get_profile(const struct recorder *recorder)
{
	return recorder->profile;
}

const struct runtime_kind *recorder_get_configured_runtime(const struct recorder *recorder)
{
	return recorder->perf_map_setup.configured_runtime;
}

bool recorder_is_command_running(struct recorder *recorder)
{
	return child_process_is_running(&recorder->child);
}

struct child_status recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return (struct child_status){};
	capture_close(&recorder->capture);
	control_close(&recorder->control);
	child_process_close(&recorder->child);
	perf_map_setup_close(&recorder->perf_map_setup);
	profile_destroy(recorder->profile);

	struct child_status status = recorder->child.status;
	free(recorder);
	return status;
}

void record_options_free(struct record_options *options)
{
	event_specs_free(&options->events);
	target_free(&options->target);
}
