/* Counts a perf event over a complete run, without sampling. */
#pragma once

#include "event/event_set.h"
#include "event/parse.h"

struct counter_reading {
	/* The count, scaled up for the time during which the event was multiplexed out. */
	double count;
	/* The fraction of the enabled time during which the event was scheduled on the PMU. */
	double running_fraction;
};

/* The instances of a counter on one PMU. A hybrid processor has one PMU for each type of core. */
struct counter_part {
	struct event_set events;
	/* The `cpu` arguments of the instances. The single item -1 follows a thread to any CPU. */
	int_vec cpus;
	/* Parts can form a group only if this is equal. It is 0 for a PMU that never multiplexes.
	 */
	uint32_t pmu_type;
};

struct event_counter {
	VEC(struct counter_part) parts;
	/* Kernel mode is excluded because the user lacks the permission to count it. */
	bool is_kernel_denied;
	/* The instances belong to CPUs, and not to threads. */
	bool is_per_cpu;
	/* The event belongs to an uncore PMU, which counts the work of all processes. */
	bool is_uncore;
	/*
	 * The target can run on CPUs where the event is not counted. For a per-thread event, the
	 * kernel does not distinguish that time from multiplexing, so the count is not scaled.
	 */
	bool omits_cpus;
};

/*
 * Selects the PMUs, CPUs and attrs with which `spec` can be counted in `scope`. After an error,
 * which has the errno_value of perf_event_open(), `counter` has no parts.
 */
[[nodiscard]] struct error *event_counter_configure(struct event_counter *counter,
						    const struct event_spec *spec,
						    const struct scope *scope);

/*
 * Opens the `counter_count` configured `counters` as a group: those that share a PMU are scheduled
 * on it together.
 */
[[nodiscard]] struct error *event_counter_open_group(struct event_counter *counters,
						     size_t counter_count,
						     const struct scope *scope);
struct counter_reading event_counter_read(const struct event_counter *counter);
void event_counter_close(struct event_counter *counter);

/* Tests whether this machine has the event `spec` and this user may count it. */
[[nodiscard]] struct error *event_counter_probe(const struct event_spec *spec);

/* Scales `count`, which was measured for `running_ns`, to `enabled_ns`. */
struct counter_reading counter_scale_reading(uint64_t count, uint64_t running_ns,
					     uint64_t enabled_ns);
