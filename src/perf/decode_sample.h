/* The part of the decoder that runs for every sample. */
#pragma once

#include "perf/decode.h"

/* Passes the samples of `record` to the sink. Returns false if `record` is malformed. */
bool decoder_process_sample(struct decoder *decoder, const struct event_attr *attr,
			    struct perf_record *record);

static inline enum cpu_mode perf_record_get_cpu_mode(const struct perf_record *record)
{
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		return CPU_MODE_KERNEL;
	case PERF_RECORD_MISC_USER:
	case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
		return CPU_MODE_USER;
	default:
		return CPU_MODE_GUEST;
	}
}
