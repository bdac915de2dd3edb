/*
 * Opens, controls and reads perf events. Each error has the errno_value of the failed system call,
 * from which event_explain_open_error() makes a message for the user.
 */
#pragma once

#include "event/scope.h"
#include "perf/abi.h"

/*
 * Calls perf_event_open() with the attr size, the clock and the close-on-exec flag that all of
 * sonde's events use. The caller closes `*ret_fd`.
 */
[[nodiscard]] struct error *event_open(struct perf_event_attr attr, pid_t pid, int cpu,
				       unsigned long flags, int *ret_fd);

/* Returns whether `error`, which may be nullptr, means that the machine lacks the event. */
bool event_error_is_unsupported(const struct error *error);

/* Returns whether `error`, which may be nullptr, means that this user may not open the event. */
bool event_error_is_denied(const struct error *error);

/* Returns whether the event `attr` occurs only in kernel mode, so that `:u` would count nothing. */
bool event_is_kernel_only(const struct perf_event_attr *attr);

/*
 * Tests whether `attr` opens in `scope`, by opening and closing one disabled event. The error has
 * no errno_value if the event's PMU has none of the CPUs to sample.
 */
[[nodiscard]] struct error *event_probe(const struct perf_event_attr *attr,
					const struct scope *scope);

/*
 * Probes `attr` and adapts it to the kernel. If the user may not observe kernel mode, this excludes
 * kernel mode from `attr` and sets `*ret_is_kernel_denied`, or fails if the event needs that mode.
 * It also makes explicit the limits that the kernel would apply to the period and the callchain.
 */
[[nodiscard]] struct error *event_probe_with_user_fallback(struct perf_event_attr *attr,
							   const struct scope *scope,
							   bool *ret_is_kernel_denied);

/*
 * Returns an id that is lower than that of every event opened later, or 0 if no event can be
 * opened. The kernel assigns event ids in increasing order.
 */
uint64_t event_get_latest_id(void);

/* The instances of one event: one for each pair of a CPU and an id of a scope. */
struct event_set {
	struct perf_event_attr attr;
	/* The BPF program that handles the samples, or -1. */
	int bpf_program_fd;
	/* The descriptors in the calling thread's table. */
	int_vec fds;
	/* The threads that hold the other descriptors of a large set. */
	VEC(struct fd_table_thread *) fd_table_threads;
};

/* The layout that read() returns for sonde's read_format. */
struct event_totals {
	uint64_t count, enabled_ns, running_ns, lost_count;
};

/*
 * Adds instances of set->attr for `scope` to `set`. `ring_fds` is nullptr, or holds the ring buffer
 * that receives the records of each CPU of the scope. Threads that have exited, and CPUs
 * that lack the event's PMU, are skipped. After an error, `set` holds the instances that were
 * opened before it.
 */
[[nodiscard]] struct error *event_set_open(struct event_set *set, const struct scope *scope,
					   const int_vec *ring_fds);

typedef VEC(struct event_set *) event_set_ref_vec;

/*
 * Opens the counting events `sets`, which belong to one PMU, as event_set_open() does. The kernel
 * schedules the instances of each CPU and id together, with that of the first set as their leader.
 */
[[nodiscard]] struct error *event_set_open_group(const event_set_ref_vec *sets,
						 const struct scope *scope);
void event_set_close(struct event_set *set);

static inline bool event_set_is_open(const struct event_set *set)
{
	return set->fds.count || set->fd_table_threads.count;
}

void event_set_set_enabled(const struct event_set *set, bool is_enabled);

/* Adds the current values of all instances to `totals`. */
void event_set_read_totals(const struct event_set *set, struct event_totals *totals);
