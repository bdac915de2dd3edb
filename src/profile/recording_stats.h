/*
 * The loss and time statistics that only a recorder or an importer can measure. The other quality
 * metrics are computed from the samples.
 */
#pragma once

/* The values are part of the .sonde file format: never change or reuse one. */
enum recording_stat {
	/* Each lost sample is counted under exactly one of the next five causes. */

	/* The kernel or the BPF sampler found the ring buffer full. */
	RECORDING_STAT_LOST_RING_FULL = 0,
	/* The ring buffer filled while sonde was stopped or not scheduled. */
	RECORDING_STAT_LOST_STALLED = 1,
	/* sonde drained the sample, then dropped it because the backlog was too large. */
	RECORDING_STAT_LOST_BACKLOG = 2,
	/* The PMU dropped the sample. */
	RECORDING_STAT_LOST_HARDWARE = 3,
	/* The record could not be decoded. */
	RECORDING_STAT_LOST_CORRUPT = 4,

	/* The number of lost mmap, fork and exec records. */
	RECORDING_STAT_LOST_MAPPING_RECORDS = 5,
	RECORDING_STAT_THROTTLED_NS = 6,

	/*
	 * The CPU time that the target used, or 0 if unknown. The UNSAMPLED statistics are the
	 * portions of it that no sample, stored or lost, represents.
	 */
	RECORDING_STAT_CPU_NS = 7,
	/* Kernel time that the user has no permission to sample. */
	RECORDING_STAT_UNSAMPLED_KERNEL_NS = 8,
	/* The last, partial sampling period of each thread. */
	RECORDING_STAT_UNSAMPLED_SHORT_NS = 9,
	/* Time in which sampling interrupts were late or skipped. */
	RECORDING_STAT_UNSAMPLED_MISSED_NS = 10,

	RECORDING_STAT_UNKNOWN_RECORDS = 11,
	RECORDING_STAT_UNKNOWN_FEATURES = 12,
	/* The number of deferred callchains that matched no sample. */
	RECORDING_STAT_ORPHAN_CALLCHAINS = 13,

	/* Time after the kernel detached the events, at a setuid or execute-only exec. */
	RECORDING_STAT_UNSAMPLED_DETACHED_NS = 14,
	/* Time in which the BPF sampler did not run, as during other BPF work. */
	RECORDING_STAT_UNSAMPLED_SKIPPED_NS = 15,
	/* Other time in which no event was attached to the target. */
	RECORDING_STAT_UNSAMPLED_OTHER_NS = 16,
	/* A shortfall that is within the error of the measurement, and so is not a defect. */
	RECORDING_STAT_UNSAMPLED_NOISE_NS = 17,
	RECORDING_STAT_COUNT,
};
