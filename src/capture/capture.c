/* Opens a recording's samplers and dummy events within the locked memory limit, and drains them. */
#include "capture/capture.h"

#include <assert.h>
#include <errno.h>
#include <sys/resource.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/file.h"
#include "event/open_error.h"
#include "os/capabilities.h"
#include "session/session.h"

/* A record appears in its ring at most one interrupt handler's run time after its timestamp. */
constexpr uint64_t MAX_RECORD_DELAY_NS = 5 * NS_PER_MS;
/* A longer gap between drains means that sonde was stalled. The regular gap is well below it. */
constexpr uint64_t STALL_THRESHOLD_NS = 200 * NS_PER_MS;
constexpr uint64_t MAX_SAMPLE_RING_SIZE = 4 * MIB;
constexpr uint64_t CPU_POLL_INTERVAL_NS = 100 * NS_PER_MS;
constexpr uint64_t MAX_TOTAL_RING_SIZE = 512 * MIB;
/* The side-band ring gets at most the locked memory budget divided by this. */
constexpr uint64_t SIDE_BAND_BUDGET_DIVISOR = 8;
constexpr uint64_t MIN_BUDGET_PAGE_COUNT = 4;
constexpr long DEFAULT_PERF_EVENT_MLOCK_KIB = 516;

static size_t round_down_ring_size(uint64_t size)
{
	return bits_round_down_to_power_of_two(MAX(size, (uint64_t)getpagesize()));
}

/* Returns the number of bytes that the rings of one CPU may lock. */
static uint64_t read_locked_memory_budget(const struct capture *capture)
{
	uint64_t bytes_per_online_cpu =
		KIB * file_read_number("/proc/sys/kernel/perf_event_mlock_kb",
				       DEFAULT_PERF_EVENT_MLOCK_KIB);
	struct rlimit limit = {};

	if (capability_is_effective(CAP_IPC_LOCK))
		limit.rlim_cur = RLIM_INFINITY;
	else
		getrlimit(RLIMIT_MEMLOCK, &limit);

	uint64_t total_bytes = bytes_per_online_cpu * capture->scope.cpus.count +
			       MIN(limit.rlim_cur, MAX_TOTAL_RING_SIZE);
	return total_bytes / capture->ring_cpus.count;
}

static bool defers_callchains(const struct capture *capture)
{
	const struct perf_event_attr *attr = &capture->samplers[0].attr;
	struct event_attr parsed_attr = event_attr_parse(cursor_create(attr, sizeof(*attr), false));

	return event_attr_has_flag(&parsed_attr, ATTR_DEFER_CALLCHAIN);
}

static bool needs_switch_and_callchain_event(const struct capture *capture)
{
	return capture_polls_blocked_stacks(capture) || defers_callchains(capture);
}

static void unmap_rings(struct capture *capture)
{
	ring_set_close(&capture->side_band.rings);
	ring_set_close(&capture->switch_and_callchain_event.rings);
	for (size_t i = 0; i < capture->sampler_count; i++)
		ring_set_close(&capture->samplers[i].source.rings);
}

/*
 * Divides `budget_bytes` among the rings of each CPU, each of which also locks a control page. A
 * nonzero `requested_ring_size` overrides the size of all rings but the side-band ring.
 */
static struct error *map_rings_within_budget(struct capture *capture, uint64_t budget_bytes,
					     uint64_t requested_ring_size)
{
	assert(capture->sampler_count > 0);

	const int_vec *cpus = &capture->ring_cpus;
	bool has_switch_ring = needs_switch_and_callchain_event(capture);
	size_t side_band_size = round_down_ring_size(
		MIN(budget_bytes / SIDE_BAND_BUDGET_DIVISOR, SIDE_BAND_MAX_RING_SIZE));
	uint64_t remaining_bytes = saturating_sub(budget_bytes, side_band_size + getpagesize());
	size_t ring_count = capture->sampler_count + (has_switch_ring ? 1 : 0);
	uint64_t bytes_per_ring = saturating_sub(remaining_bytes / ring_count, getpagesize());
	size_t ring_size = round_down_ring_size(
		requested_ring_size ?: MIN(bytes_per_ring, MAX_SAMPLE_RING_SIZE));

	/* Each side-band record wakes sonde, to open a mapped file while it still exists. */
	TRY(ring_set_open(&capture->side_band.rings, cpus, side_band_size, 1));
	if (has_switch_ring)
		TRY(ring_set_open(&capture->switch_and_callchain_event.rings, cpus, ring_size,
				  ring_size / 4));
	for (size_t i = 0; i < capture->sampler_count; i++)
		TRY(sampler_map_rings(&capture->samplers[i], cpus, ring_size));
	return nullptr;
}

/*
 * Halves the budget until the rings fit. The user's other recordings consume part of
 * kernel.perf_event_mlock_kb, and the kernel does not expose how much.
 */
static struct error *map_rings(struct capture *capture, uint64_t requested_ring_size)
{
	uint64_t budget_bytes = read_locked_memory_budget(capture);

	for (;; budget_bytes /= 2) {
		struct error *error =
			map_rings_within_budget(capture, budget_bytes, requested_ring_size);

		if (!error)
			return nullptr;

		bool exceeds_limit = error->errno_value == EPERM || error->errno_value == ENOMEM;
		if (!exceeds_limit || budget_bytes < MIN_BUDGET_PAGE_COUNT * getpagesize())
			return event_explain_ring_error(error);
		error_free(error);
		unmap_rings(capture);
	}
}

/* The build_id flag requires Linux 5.12. Older kernels reject it with EINVAL. */
static bool supports_build_id(const struct perf_event_attr *attr, const struct scope *scope)
{
	struct error *error = event_probe(attr, scope);
	bool is_supported = !error || error->errno_value != EINVAL;

	error_free(error);
	return is_supported;
}

/* Configures `event` to generate the records that the flags of `attr` select. */
static void configure_dummy_event(const struct capture *capture, struct event_source *event,
				  struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.read_format = capture->samplers[0].attr.read_format;
	attr.sample_id_all = 1;
	attr.exclude_kernel = 1;
	if (attr.build_id && !supports_build_id(&attr, &capture->scope))
		attr.build_id = 0;

	event->events = (struct event_set){ .attr = attr, .bpf_program_fd = -1 };
	event->rings.attr = event_attr_parse(cursor_create(&attr, sizeof(attr), false));
	event->rings.attr.event_index = capture->sampler_count;
}

static void configure_dummy_events(struct capture *capture)
{
	struct perf_event_attr side_band_attr = {
		.mmap = 1, .mmap2 = 1, .build_id = 1, .comm = 1, .comm_exec = 1, .task = 1
	};
	struct perf_event_attr switch_and_callchain_attr = {
		.context_switch = capture_polls_blocked_stacks(capture),
		.disabled = capture->samplers[0].is_paused,
	};

	if (defers_callchains(capture))
		event_attr_set_native_flag(&switch_and_callchain_attr, ATTR_DEFER_OUTPUT);
	configure_dummy_event(capture, &capture->side_band, side_band_attr);
	configure_dummy_event(capture, &capture->switch_and_callchain_event,
			      switch_and_callchain_attr);
}

static struct error *open_source(struct event_source *source, const char *name,
				 const struct scope *scope)
{
	return event_explain_open_error(event_source_open(source, scope), name, scope);
}

static struct error *open_events(struct capture *capture, const struct scope *scope)
{
	TRY(open_source(&capture->side_band, "the side-band event", scope));
	if (needs_switch_and_callchain_event(capture))
		TRY(open_source(&capture->switch_and_callchain_event,
				"the event for context switches and deferred callchains", scope));
	for (size_t i = 0; i < capture->sampler_count; i++)
		TRY(open_source(&capture->samplers[i].source, capture->samplers[i].name, scope));
	return nullptr;
}

/* Loads the BPF programs for off-CPU time. Without them, remote_sampler.c polls the threads. */
static void create_off_cpu_sampler(struct capture *capture, const struct target *target)
{
	const struct sampler *timer = &capture->samplers[0];

	if (!capture->records_off_cpu || !timer->bpf_sampler)
		return;

	struct off_cpu_sampler_options options = {
		.bpf = { .ring_size = bpf_sampler_get_ring_size(timer->bpf_sampler),
			 .filter = capture->target_filter },
		.period_ns = timer->attr.sample_period,
		.cpus = &target->cpus,
		.event_index = EVENT_INDEX_BLOCKED,
	};

	capture->off_cpu_error = off_cpu_sampler_create(&options, &capture->off_cpu_sampler);
	if (capture->off_cpu_sampler)
		off_cpu_sampler_set_enabled(capture->off_cpu_sampler, !timer->is_paused);
}

static struct error *configure_samplers(struct capture *capture,
					const struct capture_options *options)
{
	const event_spec_vec *events = options->events;
	size_t event_count = MAX(events->count, 1);
	struct sampler_environment environment = {
		.sampling = &options->sampling,
		.scope = &capture->scope,
		.ring_cpus = &capture->ring_cpus,
		.filter = capture->target_filter,
	};

	capture->samplers = xcalloc(event_count, sizeof(*capture->samplers));
	for (size_t i = 0; i < event_count; i++) {
		const struct event_spec *spec = events->count ? &events->items[i] : nullptr;

		TRY(sampler_configure(&capture->samplers[i], spec, &environment));
		capture->sampler_count++;
	}
	return nullptr;
}

static void close_samplers(struct capture *capture)
{
	for (size_t i = 0; i < capture->sampler_count; i++)
		sampler_close(&capture->samplers[i]);
	free(MOVE_POINTER(capture->samplers));
	capture->sampler_count = 0;
}

/* Configures the samplers with BPF if the target filter loads, and else without BPF. */
static struct error *configure_filter_and_samplers(struct capture *capture,
						   const struct capture_options *options)
{
	if (!options->sampling.no_bpf)
		capture->bpf_error = target_filter_create(&capture->scope, &capture->target_filter);
	TRY(configure_samplers(capture, options));
	if (!capture->target_filter)
		return nullptr;

	capture->bpf_error =
		target_filter_start(capture->target_filter, &capture->scope, options->target);
	if (capture->bpf_error) {
		close_samplers(capture);
		target_filter_destroy(MOVE_POINTER(capture->target_filter));
		return configure_samplers(capture, options);
	}
	capture->side_band.is_filtered = scope_kind_follows_threads(capture->scope.kind);
	capture->side_band.rings.is_unreadable = capture->side_band.is_filtered;
	return nullptr;
}

static void create_stack_size_feedback(struct capture *capture)
{
	capture->stack_size_feedback = stack_size_feedback_create(
		capture->sampler_count + (capture->off_cpu_sampler ? 1 : 0));
	if (capture->off_cpu_sampler)
		stack_size_feedback_set_bpf_hints(
			capture->stack_size_feedback, EVENT_INDEX_BLOCKED,
			off_cpu_sampler_get_hints(capture->off_cpu_sampler));
	for (size_t i = 0; i < capture->sampler_count; i++) {
		const struct bpf_sampler *bpf_sampler = capture->samplers[i].bpf_sampler;

		if (bpf_sampler)
			stack_size_feedback_set_bpf_hints(capture->stack_size_feedback, i,
							  bpf_sampler_get_hints(bpf_sampler));
	}
}

static struct error *open_resources(struct capture *capture, const struct capture_options *options)
{
	TRY(scope_open(&capture->scope, options->target, options->command_pid));
	capture->ring_cpus = cpu_monitor_list_present_cpus(&capture->scope.cpus);
	TRY(configure_filter_and_samplers(capture, options));
	create_off_cpu_sampler(capture, options->target);
	create_stack_size_feedback(capture);
	TRY(map_rings(capture, options->sampling.ring_size));
	configure_dummy_events(capture);
	for (size_t i = 0; i < capture->sampler_count; i++)
		sampler_prepare_source(&capture->samplers[i], capture->target_filter, i);
	if (event_source_is_per_cpu(&capture->side_band, &capture->scope))
		cpu_monitor_open(&capture->cpu_monitor, &capture->ring_cpus, &capture->scope.cpus);
	TRY(open_events(capture, &capture->scope));
	time_reconciler_open(&capture->time_reconciler, capture->samplers, capture->sampler_count,
			     &capture->scope, options->target);
	return nullptr;
}

struct error *capture_open(struct capture *capture, const struct capture_options *options)
{
	*capture = (struct capture){ .records_off_cpu = options->sampling.off_cpu };

	struct error *error = open_resources(capture, options);
	if (error)
		capture_close(capture);
	return error;
}

bool capture_has_per_thread_events(const struct capture *capture)
{
	for (size_t i = 0; i < capture->sampler_count; i++)
		if (!event_source_is_per_cpu(&capture->samplers[i].source, &capture->scope))
			return true;
	return needs_switch_and_callchain_event(capture) &&
	       !event_source_is_per_cpu(&capture->switch_and_callchain_event, &capture->scope);
}

struct error *capture_add_threads(struct capture *capture, int_vec tids)
{
	struct scope new_scope = capture->scope;

	/* The first pass was capture_open(). */
	if (!capture->max_event_id_by_attach_pass.count)
		vec_push(&capture->max_event_id_by_attach_pass, event_get_latest_id());
	new_scope.ids = tids;
	TRY(open_events(capture, &new_scope));
	vec_push(&capture->max_event_id_by_attach_pass, event_get_latest_id());
	return nullptr;
}

void capture_close(struct capture *capture)
{
	off_cpu_sampler_destroy(capture->off_cpu_sampler);
	error_free(capture->off_cpu_error);
	time_reconciler_close(&capture->time_reconciler);
	close_samplers(capture);
	event_source_close(&capture->side_band);
	event_source_close(&capture->switch_and_callchain_event);
	target_filter_destroy(capture->target_filter);
	error_free(capture->bpf_error);
	cpu_monitor_close(&capture->cpu_monitor);
	vec_free(&capture->ring_cpus);
	stack_size_feedback_destroy(capture->stack_size_feedback);
	scope_close(&capture->scope);
	vec_free(&capture->max_event_id_by_attach_pass);
	*capture = (struct capture){};
}

const struct event_attr *capture_get_attr(const struct capture *capture, uint16_t event_index)
{
	if (event_index < capture->sampler_count)
		return &capture->samplers[event_index].source.rings.attr;
	return &capture->side_band.rings.attr;
}

static void add_ring_poll_fds(const struct ring_set *set, pollfd_vec *poll_fds)
{
	vec_foreach(ring, &set->rings)
		vec_push(poll_fds, (struct pollfd){ .fd = ring->fd, .events = POLLIN });
}

size_t capture_add_poll_fds(const struct capture *capture, pollfd_vec *poll_fds)
{
	for (size_t i = 0; i < capture->sampler_count; i++)
		add_ring_poll_fds(&capture->samplers[i].source.rings, poll_fds);
	add_ring_poll_fds(&capture->switch_and_callchain_event.rings, poll_fds);
	if (capture->off_cpu_sampler)
		vec_push(poll_fds, (struct pollfd){ .fd = off_cpu_sampler_get_poll_fd(
							    capture->off_cpu_sampler),
						    .events = POLLIN });

	size_t first_side_band_index = poll_fds->count;
	add_ring_poll_fds(&capture->side_band.rings, poll_fds);
	return first_side_band_index;
}

/* Marks the mappings of every process as stale, because records since `start_ns` may be missing. */
static void add_mmap_lost_event(struct batch *batch, uint64_t start_ns)
{
	struct session_event event = {
		.timestamp_ns = start_ns,
		.type = SESSION_EVENT_MMAP_LOST,
		.lost_until_ns = clock_get_monotonic_ns(),
	};

	batch_add_event(batch, &event, "");
}

/*
 * Returns the number of records that a full side-band ring has lost since the previous call. The
 * kernel emits PERF_RECORD_LOST only with the next record that fits, which may never come, so this
 * reads PERF_FORMAT_LOST instead. On a kernel without that field, a full ring counts as one.
 */
static uint64_t read_new_side_band_lost_count(struct capture *capture)
{
	uint64_t previous_count = capture->side_band_lost_count;

	if (!(capture->side_band.events.attr.read_format & PERF_FORMAT_LOST))
		return 1;
	capture->side_band_lost_count = event_source_read_totals(&capture->side_band).lost_count;
	return capture->side_band_lost_count - previous_count;
}

static void drain_side_band(struct capture *capture, struct batch *batch)
{
	struct ring_set *rings = &capture->side_band.rings;
	uint64_t lost_since_ns = capture->last_drain_ns;
	uint64_t lost_count;

	if (capture->side_band.is_filtered) {
		/* The number of overwritten records is unknown, so an overflow counts as one. */
		lost_count = !target_filter_drain_side_band(capture->target_filter, rings, batch);
	} else {
		lost_since_ns = ring_set_drain(rings, batch, DROP_NONE);
		lost_count = lost_since_ns ? read_new_side_band_lost_count(capture) : 0;
	}
	if (!lost_count)
		return;
	batch->stats[RECORDING_STAT_LOST_MAPPING_RECORDS] += lost_count;
	add_mmap_lost_event(batch, lost_since_ns);
}

/* Opens the per-CPU events of the CPUs that have come online, where they ran without a side band.
 */
static void reopen_started_cpus(struct capture *capture, struct batch *batch)
{
	const struct scope *scope = &capture->scope;
	uint64_t previous_poll_ns = capture->cpu_monitor.last_poll_ns;
	AUTO_VEC(int_vec) started_cpus = cpu_monitor_poll(&capture->cpu_monitor);

	vec_foreach(cpu, &started_cpus) {
		event_source_reopen_cpu(&capture->side_band, scope, *cpu);
		event_source_reopen_cpu(&capture->switch_and_callchain_event, scope, *cpu);
		for (size_t i = 0; i < capture->sampler_count; i++)
			event_source_reopen_cpu(&capture->samplers[i].source, scope, *cpu);
	}
	if (started_cpus.count)
		add_mmap_lost_event(batch, previous_poll_ns);
}

void capture_drain(struct capture *capture, struct batch *batch, enum drop_policy drop_policy)
{
	uint64_t start_ns = clock_get_monotonic_ns();
	size_t start_offset = batch->entries.count;

	if (start_ns - capture->cpu_monitor.last_poll_ns >= CPU_POLL_INTERVAL_NS)
		reopen_started_cpus(capture, batch);
	/* Draining the side band last puts every mmap record that a sample needs in the batch. */
	for (size_t i = 0; i < capture->sampler_count; i++)
		sampler_drain(&capture->samplers[i], batch, drop_policy);
	if (capture->off_cpu_sampler)
		off_cpu_sampler_drain(capture->off_cpu_sampler, batch, drop_policy);
	ring_set_drain(&capture->switch_and_callchain_event.rings, batch, DROP_NONE);
	drain_side_band(capture, batch);
	batch->complete_until_ns = start_ns - MAX_RECORD_DELAY_NS;

	if (clock_get_monotonic_ns() - capture->last_drain_ns > STALL_THRESHOLD_NS) {
		batch->stats[RECORDING_STAT_LOST_STALLED] =
			batch->stats[RECORDING_STAT_LOST_RING_FULL];
		batch->stats[RECORDING_STAT_LOST_RING_FULL] = 0;
	}
	capture->last_drain_ns = start_ns;
	time_reconciler_add_drain(&capture->time_reconciler, batch, start_offset);
}

void capture_set_enabled(struct capture *capture, bool is_enabled)
{
	struct cpu_time_source *cpu_time_source = &capture->time_reconciler.source;

	/* CPU time is measured only while all samplers are enabled. */
	if (!is_enabled)
		cpu_time_source_set_enabled(cpu_time_source, false);
	for (size_t i = 0; i < capture->sampler_count; i++)
		sampler_set_enabled(&capture->samplers[i], is_enabled);
	if (capture->off_cpu_sampler)
		off_cpu_sampler_set_enabled(capture->off_cpu_sampler, is_enabled);
	/* A sample's deferred callchain may arrive after a pause, so that event stays enabled. */
	if (is_enabled || capture->records_off_cpu)
		event_source_set_enabled(&capture->switch_and_callchain_event, is_enabled);
	cpu_time_source_set_enabled(cpu_time_source, is_enabled);
}

void capture_update_unsampled_time(struct capture *capture, struct batch *batch)
{
	time_reconciler_finish_interval(&capture->time_reconciler, batch, capture->last_drain_ns);
}

void capture_finish(struct capture *capture, struct batch *batch)
{
	struct session_event reset_event = {
		.timestamp_ns = clock_get_monotonic_ns(),
		.type = SESSION_EVENT_SWITCH_RESET,
	};

	batch_add_event(batch, &reset_event, "");
	capture_set_enabled(capture, false);
	capture_drain(capture, batch, DROP_NONE);
	batch->complete_until_ns = UINT64_MAX;
	capture_update_unsampled_time(capture, batch);
}
