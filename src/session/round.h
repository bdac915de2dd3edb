/*
 * Processes a run of consecutive events in three phases.
 *
 * Prepare (serial) queues the events, and makes a job for each sample with a stack copy.
 * Unwind (parallel) runs the jobs. No event of the round has been applied yet, so the task table is
 * a read-only snapshot and needs no lock.
 * Commit (serial) passes the events on in their original order, each with the result of its job.
 *
 * A result is only a precomputed value of unwind_stack(). The commit phase unwinds a sample itself
 * if there is none: because the mappings of its process changed earlier in the round, because it
 * needs a DSO that is not loaded yet, or because the round is too small to be worth waking threads.
 * The profile therefore does not depend on the worker count or on where rounds end.
 */
#pragma once

#include "session/task_table.h"

struct round;

struct unwind_result {
	/* The commit phase may modify the frames. */
	struct callchain callchain;
	/* The result is valid only for a process whose `generation` has this value. */
	uint64_t generation;
};

struct round_options {
	const struct task_table *tasks;
	/* At least 1. The calling thread is one of the workers. */
	size_t worker_count;
	/* Commits one event. `result` may be nullptr. */
	void (*commit_event)(void *context, const struct session_event *event, const void *record,
			     const struct unwind_result *result);
	void *context;
};

/* Creates an empty round. No thread starts until a round has enough jobs. */
[[nodiscard]] struct round *round_create(const struct round_options *options);
/* Frees `round`, which must be empty. */
void round_destroy(struct round *round);

/*
 * Queues `event`, or commits it at once if no job precedes it. Finishes the round when it is full.
 * `unwind_arch` is the recording's architecture for a sample to unwind, and otherwise nullptr. The
 * stack bytes, raw data and branches of a sample are not copied, and must outlive the round.
 */
void round_add_event(struct round *round, const struct session_event *event, const void *record,
		     const struct arch *unwind_arch);

/* Runs the unwind and commit phases for the queued events, which leaves `round` empty. */
void round_finish(struct round *round);

/* Calls rule_cache_clear() for each worker. */
void round_clear_rule_caches(struct round *round);
