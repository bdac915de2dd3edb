/* Describes the threads, cgroup or CPUs that are sampled or counted. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "event/int_vec.h"

/* The selection on the command line. A zeroed target selects the command that sonde runs. */
struct target {
	int_vec pids; /* includes their current and future threads and descendants */
	int_vec tids; /* selects only these threads */
	const char *cgroup;
	bool system_wide;
	int_vec cpus; /* an empty list selects all CPUs */
};

/* Returns whether `target` is already running, as opposed to a command that sonde starts. */
static inline bool target_is_attached(const struct target *target)
{
	return target->pids.count || target->tids.count || target->cgroup || target->system_wide;
}

/* Returns whether `target` lists processes or threads and all of them have exited. */
bool target_has_exited(const struct target *target);

void target_free(struct target *target);

enum scope_kind {
	/* A child process and its descendants, starting at the child's exec. */
	SCOPE_COMMAND,
	/* Running threads, and all threads and processes that they create. */
	SCOPE_PROCESS_TREES,
	SCOPE_THREADS,
	SCOPE_CGROUP,
	SCOPE_SYSTEM_WIDE,
};

/* Returns whether new threads and processes inherit the events of such a scope. */
static inline bool scope_kind_is_inherited(enum scope_kind kind)
{
	return kind == SCOPE_COMMAND || kind == SCOPE_PROCESS_TREES;
}

/* Returns whether the events of such a scope are per-thread events, as opposed to per-CPU ones. */
static inline bool scope_kind_follows_threads(enum scope_kind kind)
{
	return scope_kind_is_inherited(kind) || kind == SCOPE_THREADS;
}

/* A target in the form of arguments for perf_event_open(). */
struct scope {
	enum scope_kind kind;
	/* The `pid` arguments: thread ids, one cgroup descriptor, or -1 for all threads. */
	int_vec ids;
	/* All online CPUs. */
	int_vec cpus;
	/* The CPUs to sample, borrowed from the target. nullptr or an empty list selects all. */
	const int_vec *sampled_cpus;
};

/* Returns whether `cpu` is one of the CPUs to sample. */
static inline bool scope_selects_cpu(const struct scope *scope, int cpu)
{
	const int_vec *sampled_cpus = scope->sampled_cpus;

	return !sampled_cpus || !sampled_cpus->count || int_vec_contains(sampled_cpus, cpu);
}

/*
 * Resolves `target`, which must outlive `scope`. `command_pid` is the child that waits to exec, and
 * is used only if the target is not attached. An error leaves `scope` zeroed.
 */
[[nodiscard]] struct error *scope_open(struct scope *scope, const struct target *target,
				       pid_t command_pid);
void scope_close(struct scope *scope);

/* Returns the pids that are currently in `scope`. The caller frees the list. */
u32_vec scope_list_processes(const struct scope *scope, const struct target *target);

/*
 * Adds the threads of the target's process trees that are missing from scope->ids, and returns
 * their tids. The caller frees the list.
 */
int_vec scope_add_new_threads(struct scope *scope, const struct target *target);
