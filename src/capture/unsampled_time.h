/* Computes the CPU time that no sample represents, and divides that time by cause. */
#pragma once

#include <linux/perf_event.h>

#include "capture/cpu_time_source.h"
#include "profile/recording_stats.h"

/* What one sampler has produced. */
struct sampled_totals {
	/* These include the lost samples. */
	uint64_t sample_count, period_sum;
	/* The event's count and running time. Those of a filtered event cover all processes. */
	uint64_t event_count, running_ns;
	/* The number of threads, or of CPUs, whose last period may be incomplete. */
	uint64_t instance_count;
};

/* One interval of one sampler. */
struct unsampled_time_input {
	const struct perf_event_attr *attr;
	bool is_kernel_denied;
	/* The event is opened for each CPU, and BPF drops the samples of other processes. */
	bool is_filtered;
	bool uses_bpf;
	struct sampled_totals totals;
	struct measured_time measured;
};

/*
 * Sets RECORDING_STAT_CPU_NS and the RECORDING_STAT_UNSAMPLED_* items in the zeroed `stats`.
 * Returns the sum of the latter, without RECORDING_STAT_UNSAMPLED_NOISE_NS.
 */
uint64_t unsampled_time_compute(const struct unsampled_time_input *input,
				uint64_t stats[static RECORDING_STAT_COUNT]);
