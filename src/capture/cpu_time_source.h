/* Measures the CPU time of a scope while sampling is enabled, independently of its perf events. */
#pragma once

#include "event/scope.h"
#include "os/process_tree.h"

/* The measurements of one interval. */
struct measured_time {
	/* This is 0 if it is unknown, because the scheduler does not divide a task's time by CPU.
	 */
	struct cpu_time target;
	/* The idle time of the sampled CPUs of a system-wide scope. `target` excludes it. */
	uint64_t idle_ns;
	/* The amount by which `target` may be too high, as counters lag and are rounded. */
	uint64_t error_ns;
	/* The sums over all CPUs of the host. */
	uint64_t host_busy_ns, host_steal_ns;
	/* An upper bound of the target's context switches, or UINT64_MAX. */
	uint64_t max_switch_count;
	/* The kernel may have detached the per-thread events from a process at its exec. */
	bool has_protected_process;
};

struct cpu_time_source {
	const struct scope *scope;
	bool is_enabled;
	struct measured_time interval;
	/* The `error_ns` of a measurement that starts at the last poll. */
	uint64_t start_error_ns;
	uint64_t last_poll_ns, next_poll_ns;

	/* The state of the last poll. The kind of the scope selects one of the first three. */
	struct process_tree tree;
	VEC(struct cpu_time) thread_times; /* in the order of the scope's ids */
	struct cpu_time cgroup_time;
	processor_times_vec processors;
};

/* Starts to measure `scope`, the scope of `target`, which must outlive `source`. */
void cpu_time_source_open(struct cpu_time_source *source, const struct scope *scope,
			  const struct target *target, bool is_enabled);

/* Accepts a zeroed source. */
void cpu_time_source_close(struct cpu_time_source *source);

/* Reports a process that the target has created. Polling alone would miss some orphans. */
void cpu_time_source_add_process(struct cpu_time_source *source, uint32_t pid);

/* Reads the counters, unless that was done recently. Call this about ten times a second. */
void cpu_time_source_poll(struct cpu_time_source *source);

/* Call this after enabling the events, and before disabling them. */
void cpu_time_source_set_enabled(struct cpu_time_source *source, bool is_enabled);

/* Returns the measurements since the previous call, or since the start. */
struct measured_time cpu_time_source_finish_interval(struct cpu_time_source *source);
