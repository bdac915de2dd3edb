/* Polls the scheduler's counters for each kind of scope, and discards the time during pauses. */
#include "capture/cpu_time_source.h"

#include "base/clock.h"

constexpr uint64_t MIN_POLL_INTERVAL_NS = 90 * NS_PER_MS;
/* Polls of a large target are spaced out, so that they take at most 0.5% of a CPU. */
constexpr uint64_t POLL_INTERVAL_TO_COST_RATIO = 200;

static bool selects_cpus(const struct scope *scope)
{
	return scope->sampled_cpus && scope->sampled_cpus->count;
}

/*
 * Each poll function adds the time since the previous poll to `measured`, and returns the amount by
 * which the counters may be behind. The counter of a running thread is updated once in each tick.
 */
static uint64_t poll_process_tree(struct cpu_time_source *source, struct measured_time *measured)
{
	struct process_tree_poll poll = process_tree_poll(&source->tree);
	size_t max_running_count = MIN(poll.thread_count, source->scope->cpus.count);

	measured->target = cpu_time_add(measured->target, poll.time);
	if (poll.has_protected_process)
		measured->has_protected_process = true;
	return (max_running_count + 2 * poll.parent_count) * PROCFS_TICK_NS;
}

static uint64_t poll_threads(struct cpu_time_source *source, struct measured_time *measured)
{
	const int_vec *tids = &source->scope->ids;

	vec_grow_zeroed(&source->thread_times, tids->count);
	for (size_t i = 0; i < tids->count; i++) {
		struct cpu_time *previous = &source->thread_times.items[i];
		struct task_times times;

		if (!cpu_time_read_thread(tids->items[i], &times))
			continue;
		measured->target =
			cpu_time_add(measured->target, cpu_time_subtract(times.own, *previous));
		*previous = times.own;
	}
	/* The user and the system time are each rounded down. */
	return 3 * PROCFS_TICK_NS * tids->count;
}

static uint64_t poll_cgroup(struct cpu_time_source *source, struct measured_time *measured)
{
	struct cpu_time time;

	if (cpu_time_read_cgroup(source->scope->ids.items[0], &time)) {
		measured->target = cpu_time_add(measured->target,
						cpu_time_subtract(time, source->cgroup_time));
		source->cgroup_time = time;
	}
	return PROCFS_TICK_NS * source->scope->cpus.count;
}

/* Adds the change from `previous` to `current`, which are `elapsed_ns` apart. */
static void add_processor_times(const struct scope *scope, const struct processor_times *previous,
				const struct processor_times *current, uint64_t elapsed_ns,
				struct measured_time *measured)
{
	measured->host_busy_ns += saturating_sub(current->busy_ns, previous->busy_ns);
	measured->host_steal_ns += saturating_sub(current->steal_ns, previous->steal_ns);
	if (scope->kind != SCOPE_SYSTEM_WIDE ||
	    (selects_cpus(scope) && !int_vec_contains(scope->sampled_cpus, current->cpu)))
		return;

	/* The kernel measures idle time, whereas it estimates busy time from ticks. */
	uint64_t idle_ns = MIN(saturating_sub(current->idle_ns, previous->idle_ns), elapsed_ns);

	measured->idle_ns += idle_ns;
	measured->target.total_ns += elapsed_ns - idle_ns;
}

/* Only the CPUs that are online at both polls count. */
static void poll_processors(struct cpu_time_source *source, struct measured_time *measured)
{
	processor_times_vec processors = cpu_time_read_processors();
	uint64_t now_ns = clock_get_monotonic_ns();
	size_t index = 0;

	vec_foreach(previous, &source->processors) {
		while (index < processors.count && processors.items[index].cpu < previous->cpu)
			index++;
		if (index < processors.count && processors.items[index].cpu == previous->cpu)
			add_processor_times(source->scope, previous, &processors.items[index],
					    now_ns - source->last_poll_ns, measured);
	}
	vec_free(&source->processors);
	source->processors = processors;
	source->last_poll_ns = now_ns;
}

static uint64_t poll_target(struct cpu_time_source *source, struct measured_time *measured)
{
	const struct scope *scope = source->scope;

	if (scope->kind == SCOPE_SYSTEM_WIDE || selects_cpus(scope))
		return 0;
	if (scope->kind == SCOPE_CGROUP)
		return poll_cgroup(source, measured);
	if (scope->kind == SCOPE_THREADS)
		return poll_threads(source, measured);
	return poll_process_tree(source, measured);
}

static void poll_counters(struct cpu_time_source *source)
{
	uint64_t start_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	struct measured_time discarded = {};
	struct measured_time *measured = source->is_enabled ? &source->interval : &discarded;

	source->start_error_ns = poll_target(source, measured);
	poll_processors(source, measured);

	uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
	source->next_poll_ns = source->last_poll_ns +
			       MAX(MIN_POLL_INTERVAL_NS, cost_ns * POLL_INTERVAL_TO_COST_RATIO);
}

void cpu_time_source_open(struct cpu_time_source *source, const struct scope *scope,
			  const struct target *target, bool is_enabled)
{
	*source = (struct cpu_time_source){
		.scope = scope,
		.tree = { .has_own_children = scope->kind == SCOPE_COMMAND },
	};
	if (scope->kind == SCOPE_COMMAND) {
		cpu_time_source_add_process(source, scope->ids.items[0]);
	} else if (scope->kind == SCOPE_PROCESS_TREES) {
		AUTO_VEC(u32_vec) pids = scope_list_processes(scope, target);

		vec_foreach(pid, &pids)
			cpu_time_source_add_process(source, *pid);
	}
	if (is_enabled)
		cpu_time_source_set_enabled(source, true);
}

void cpu_time_source_close(struct cpu_time_source *source)
{
	process_tree_free(&source->tree);
	vec_free(&source->thread_times);
	vec_free(&source->processors);
}

void cpu_time_source_add_process(struct cpu_time_source *source, uint32_t pid)
{
	if (scope_kind_is_inherited(source->scope->kind) && !selects_cpus(source->scope))
		process_tree_add(&source->tree, pid);
}

void cpu_time_source_poll(struct cpu_time_source *source)
{
	if (clock_get_monotonic_ns() >= source->next_poll_ns)
		poll_counters(source);
}

void cpu_time_source_set_enabled(struct cpu_time_source *source, bool is_enabled)
{
	if (is_enabled == source->is_enabled)
		return;
	poll_counters(source);
	source->is_enabled = is_enabled;
	if (is_enabled)
		source->interval.error_ns += source->start_error_ns;
}

struct measured_time cpu_time_source_finish_interval(struct cpu_time_source *source)
{
	if (source->is_enabled)
		poll_counters(source);

	struct measured_time measured = source->interval;

	measured.max_switch_count = process_tree_get_switch_count(&source->tree);
	source->interval =
		(struct measured_time){ .error_ns =
						source->is_enabled ? source->start_error_ns : 0 };
	return measured;
}
