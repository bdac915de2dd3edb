/* Polls the ring buffers, the signalfd and the control channel until the recording ends. */
#include "record/drain_loop.h"

#include "base/clock.h"
#include "capture/remote_sampler.h"
#include "record/synthesize.h"

constexpr uint64_t DRAIN_INTERVAL_NS = 100 * NS_PER_MS;
/* A starting process maps many files. The side-band wakeups within this time share one drain. */
constexpr uint64_t WAKEUP_COALESCING_NS = 3 * NS_PER_MS;
/* The range of the delays, which double, after which an enable or disable is repeated. */
constexpr uint64_t MIN_REPEAT_DELAY_NS = 2 * NS_PER_MS;
constexpr uint64_t MAX_REPEAT_DELAY_NS = 64 * NS_PER_MS;
/* With a longer sampling period, a drain is too small a part of it to bias the samples. */
constexpr uint64_t MAX_DRAIN_JITTER_NS = 2 * NS_PER_MS;
constexpr uint64_t NO_DEADLINE = UINT64_MAX;

/* The indexes of the poll descriptors that precede those of the capture. */
constexpr size_t SIGNAL_POLL_INDEX = 0;
constexpr size_t CONTROL_POLL_INDEX = 1;
constexpr size_t FIRST_CAPTURE_POLL_INDEX = 2;

struct drain_loop {
	const struct drain_loop_options *options;
	pollfd_vec poll_fds;
	size_t first_side_band_index;
	/* The next poll ignores the side-band rings. */
	bool is_coalescing_wakeups;

	uint64_t enable_deadline_ns;
	uint64_t stop_deadline_ns;
	uint64_t interval_deadline_ns;
	/* The time of the next poll of the blocked threads' stacks. */
	uint64_t stack_poll_deadline_ns;
	uint64_t next_periodic_check_ns;
	bool is_enabled;
	/* When to apply `is_enabled` to the events once more, and the delay that led there. */
	uint64_t repeat_deadline_ns;
	uint64_t repeat_delay_ns;
};

/* Discards the context switch state, and on enabling reports the threads that are blocked. */
static void reset_off_cpu_state(const struct drain_loop *loop)
{
	const struct drain_loop_options *options = loop->options;
	const struct scope *scope = &options->capture->scope;
	const int_vec *selected_tids = scope->kind == SCOPE_THREADS ? &scope->ids : nullptr;
	struct batch *batch = processing_thread_acquire_batch(options->processing_thread);
	AUTO_VEC(u32_vec) pids = {};

	if (loop->is_enabled)
		pids = scope_list_processes(scope, options->target);

	struct session_event reset_event = {
		.timestamp_ns = clock_get_monotonic_ns(),
		.type = SESSION_EVENT_SWITCH_RESET,
	};

	batch_add_event(batch, &reset_event, "");
	vec_foreach(pid, &pids)
		synthesize_switch_out_events(*pid, selected_tids, batch);
	processing_thread_submit_batch(options->processing_thread, batch);
}

/*
 * Enables or disables the events. A thread whose clone overlaps the ioctl inherits the old state of
 * a per-thread event, and passes it on. The ioctl is therefore repeated after `repeat_delay_ns`.
 */
static void apply_enabled_state(struct drain_loop *loop, uint64_t repeat_delay_ns)
{
	struct capture *capture = loop->options->capture;
	bool needs_repeat =
		repeat_delay_ns <= MAX_REPEAT_DELAY_NS && capture_has_per_thread_events(capture);

	capture_set_enabled(capture, loop->is_enabled);
	loop->repeat_delay_ns = repeat_delay_ns;
	loop->repeat_deadline_ns =
		needs_repeat ? clock_get_monotonic_ns() + repeat_delay_ns : NO_DEADLINE;
}

static void set_enabled(struct drain_loop *loop, bool is_enabled)
{
	struct capture *capture = loop->options->capture;

	loop->enable_deadline_ns = NO_DEADLINE;
	if (is_enabled == loop->is_enabled)
		return;
	loop->is_enabled = is_enabled;
	apply_enabled_state(loop, MIN_REPEAT_DELAY_NS);
	if (capture_polls_blocked_stacks(capture))
		reset_off_cpu_state(loop);
}

static void request_stop(struct drain_loop *loop)
{
	loop->stop_deadline_ns = 0;
}

/* With a command, `signal_fd` reports only its exit. Otherwise signals control the recording. */
static void handle_signals(struct drain_loop *loop)
{
	struct child_process *child = loop->options->child;

	if (child_process_has_command(child)) {
		if (child_process_try_reap(child))
			request_stop(loop);
		return;
	}
	for (;;) {
		int signal_number = child_process_read_signal(child);

		if (!signal_number)
			return;
		if (signal_number == SIGUSR1 || signal_number == SIGUSR2)
			set_enabled(loop, signal_number == SIGUSR2);
		else
			request_stop(loop);
	}
}

static void handle_control_commands(struct drain_loop *loop)
{
	for (;;) {
		enum control_command command = control_read_command(loop->options->control);

		if (command == CONTROL_NONE)
			return;
		if (command == CONTROL_ENABLE || command == CONTROL_DISABLE)
			set_enabled(loop, command == CONTROL_ENABLE);
		else if (command == CONTROL_STOP)
			request_stop(loop);
		control_acknowledge(loop->options->control);
	}
}

static void run_periodic_checks(struct drain_loop *loop, uint64_t now_ns)
{
	const struct drain_loop_options *options = loop->options;

	loop->next_periodic_check_ns = now_ns + DRAIN_INTERVAL_NS;
	if (target_has_exited(options->target) ||
	    processing_thread_has_failed(options->processing_thread))
		request_stop(loop);
}

static void drain_capture(struct drain_loop *loop, uint64_t now_ns)
{
	const struct drain_loop_options *options = loop->options;
	struct batch *batch = processing_thread_acquire_batch(options->processing_thread);

	batch->ends_interval = now_ns >= loop->interval_deadline_ns;
	capture_drain(options->capture, batch,
		      processing_thread_get_drop_policy(options->processing_thread));
	if (now_ns >= loop->stack_poll_deadline_ns) {
		batch->poll_deadline_ns = loop->stack_poll_deadline_ns;
		loop->stack_poll_deadline_ns = now_ns + remote_sampler_draw_interval_ns();
	}
	if (batch->ends_interval) {
		capture_update_unsampled_time(options->capture, batch);
		while (loop->interval_deadline_ns <= now_ns)
			loop->interval_deadline_ns += options->interval_ns;
	}
	processing_thread_submit_batch(options->processing_thread, batch);
}

static uint64_t get_poll_timeout_ns(const struct drain_loop *loop)
{
	uint64_t state_deadline_ns = MIN(loop->enable_deadline_ns, loop->repeat_deadline_ns);
	uint64_t file_deadline_ns = MIN(loop->interval_deadline_ns, loop->stop_deadline_ns);
	uint64_t deadline_ns =
		MIN(MIN(state_deadline_ns, file_deadline_ns), loop->stack_poll_deadline_ns);
	uint64_t timeout_ns = saturating_sub(deadline_ns, clock_get_monotonic_ns());

	if (loop->is_coalescing_wakeups)
		return MIN(timeout_ns, WAKEUP_COALESCING_NS);
	return MIN(timeout_ns, DRAIN_INTERVAL_NS);
}

/*
 * A sample wakes sonde right after a tick of the CPU's timer. If sonde then preempts the target and
 * yields before the next tick, the target gets every sample but not all of the CPU time. A random
 * delay of up to one period makes sonde's work independent of the ticks.
 */
static void randomize_drain_phase(const struct capture *capture)
{
	const struct sampler *sampler = &capture->samplers[0];
	uint64_t max_delay_ns = MIN(sampler_get_interval_ns(&sampler->attr), MAX_DRAIN_JITTER_NS);

	if (event_source_is_per_cpu(&sampler->source, &capture->scope) && max_delay_ns)
		nanosleep(&(struct timespec){ .tv_nsec = arc4random_uniform(max_delay_ns) },
			  nullptr);
}

static bool is_any_readable(const struct pollfd *poll_fds, size_t start_index, size_t end_index)
{
	for (size_t i = start_index; i < end_index; i++)
		if (poll_fds[i].revents)
			return true;
	return false;
}

static void wait_for_events(struct drain_loop *loop)
{
	struct pollfd *poll_fds = loop->poll_fds.items;
	size_t fd_count =
		loop->is_coalescing_wakeups ? loop->first_side_band_index : loop->poll_fds.count;
	uint64_t timeout_ns = get_poll_timeout_ns(loop);
	struct timespec timeout = { .tv_sec = timeout_ns / NS_PER_S,
				    .tv_nsec = timeout_ns % NS_PER_S };

	/* The descriptor becomes -1 at the channel's EOF. */
	poll_fds[CONTROL_POLL_INDEX].fd = loop->options->control->command_fd;
	ppoll(poll_fds, fd_count, &timeout, nullptr);

	loop->is_coalescing_wakeups =
		is_any_readable(poll_fds, loop->first_side_band_index, fd_count);
	if (is_any_readable(poll_fds, FIRST_CAPTURE_POLL_INDEX, loop->first_side_band_index))
		randomize_drain_phase(loop->options->capture);
}

static struct drain_loop create_loop(const struct drain_loop_options *options)
{
	uint64_t now_ns = clock_get_monotonic_ns();
	uint64_t start_ns = options->waits_for_enable ? now_ns : now_ns + options->delay_ns;
	struct drain_loop loop = {
		.options = options,
		.enable_deadline_ns = options->waits_for_enable ? NO_DEADLINE : start_ns,
		.stop_deadline_ns =
			options->duration_ns ? start_ns + options->duration_ns : NO_DEADLINE,
		.interval_deadline_ns =
			options->interval_ns ? now_ns + options->interval_ns : NO_DEADLINE,
		.stack_poll_deadline_ns =
			capture_polls_blocked_stacks(options->capture) ? now_ns : NO_DEADLINE,
		.repeat_deadline_ns = NO_DEADLINE,
		.next_periodic_check_ns = now_ns + DRAIN_INTERVAL_NS,
		.is_enabled = !options->capture->samplers[0].is_paused,
	};

	vec_push(&loop.poll_fds,
		 (struct pollfd){ .fd = options->child->signal_fd, .events = POLLIN });
	vec_push(&loop.poll_fds,
		 (struct pollfd){ .fd = options->control->command_fd, .events = POLLIN });
	loop.first_side_band_index = capture_add_poll_fds(options->capture, &loop.poll_fds);
	return loop;
}

void drain_loop_run(const struct drain_loop_options *options)
{
	struct drain_loop loop = create_loop(options);

	for (;;) {
		wait_for_events(&loop);
		if (loop.poll_fds.items[SIGNAL_POLL_INDEX].revents)
			handle_signals(&loop);
		if (loop.poll_fds.items[CONTROL_POLL_INDEX].revents)
			handle_control_commands(&loop);

		uint64_t now_ns = clock_get_monotonic_ns();
		if (now_ns >= loop.enable_deadline_ns)
			set_enabled(&loop, true);
		if (now_ns >= loop.repeat_deadline_ns)
			apply_enabled_state(&loop, 2 * loop.repeat_delay_ns);
		if (now_ns >= loop.next_periodic_check_ns)
			run_periodic_checks(&loop, now_ns);
		if (now_ns >= loop.stop_deadline_ns)
			break;
		drain_capture(&loop, now_ns);
	}
	vec_free(&loop.poll_fds);
}
