/*
 * Adds up the CPU time of processes and all their descendants by polling, without any effect on
 * them. The time of a running process comes from its CPU clock, and that of a reaped one from its
 * parent. The sum is a lower bound: it lacks the time since the last poll of a process that exits
 * as an orphan, or whose parent does not wait for it.
 */
#pragma once

#include "base/map.h"
#include "os/cpu_time.h"

struct tree_process {
	uint32_t pid;
	/* The values at the last poll. `start_ticks` is 0 before the first one. */
	struct task_times times;
};

/* A zero-initialized tree is empty. */
struct process_tree {
	/* The roots are children of the calling process, which reaps them. */
	bool has_own_children;
	VEC(struct tree_process) processes;
	struct map pids; /* the set of the pids in `processes` */

	/* The result of RUSAGE_CHILDREN at the last poll. */
	struct cpu_time own_children_time;
	uint64_t own_children_switch_count;
	/* The time of reaped processes that was counted, and has yet to appear in their parents. */
	struct cpu_time counted_children_time;
	bool had_orphan;
};

/* What one poll has found. */
struct process_tree_poll {
	struct cpu_time time; /* since the previous poll */
	size_t thread_count;
	/* The number of processes that have reaped children, whose time is rounded to ticks. */
	size_t parent_count;
	/* A process runs as another user or is not dumpable, as after a setuid exec. */
	bool has_protected_process;
};

void process_tree_free(struct process_tree *tree);

/*
 * Adds `pid`, unless it is in `tree`. The next poll counts all its time since its start. A poll
 * finds only the children of main threads, so the caller should add the processes that it knows.
 */
void process_tree_add(struct process_tree *tree, uint32_t pid);

struct process_tree_poll process_tree_poll(struct process_tree *tree);

/* Returns the number of context switches of all processes, or UINT64_MAX if it is unknown. */
uint64_t process_tree_get_switch_count(const struct process_tree *tree);
