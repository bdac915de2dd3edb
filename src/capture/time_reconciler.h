/* Compares the samples of each interval with the CPU time that the scheduler accounted. */
#pragma once

#include "capture/sampler.h"
#include "capture/unsampled_time.h"

struct sampler_account {
	/* The samples that have reached a batch, and the sum of their periods. */
	uint64_t batched_count, batched_period_sum;
	/* The totals at the start of the current interval. */
	struct sampled_totals interval_start;
};

struct time_reconciler {
	struct cpu_time_source source;
	struct sampler *samplers;
	VEC(struct sampler_account) accounts; /* indexed like `samplers` */
	/* The threads that have started in this interval, or existed before the first one. */
	uint64_t new_thread_count;
	uint64_t interval_start_ns;
	/* The time by which the samples of the previous interval exceeded the measured time. */
	uint64_t surplus_ns;
};

/* `samplers` and `scope`, the scope of `target`, must outlive `reconciler`. */
void time_reconciler_open(struct time_reconciler *reconciler, struct sampler *samplers,
			  size_t sampler_count, const struct scope *scope,
			  const struct target *target);

/* Accepts a zeroed reconciler. */
void time_reconciler_close(struct time_reconciler *reconciler);

/* Counts the samples and forks that a drain has added to `batch` from the byte `start_offset` on.
 */
void time_reconciler_add_drain(struct time_reconciler *reconciler, const struct batch *batch,
			       size_t start_offset);

/*
 * Adds to `batch` the CPU time since the previous call, and the parts of it that no sample
 * represents. `drain_start_ns` is the start time of the latest drain.
 */
void time_reconciler_finish_interval(struct time_reconciler *reconciler, struct batch *batch,
				     uint64_t drain_start_ns);
