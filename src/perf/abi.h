/* The parts of the kernel's perf ABI that the system headers may be too old to define. */
#pragma once

#include <linux/perf_event.h>

#include "base/util.h"

constexpr uint32_t RECORD_CALLCHAIN_DEFERRED = 22;
constexpr uint32_t RECORD_KERNEL_LAST = 22;
constexpr size_t RECORD_HEADER_SIZE = 8;

constexpr uint64_t CONTEXT_USER_DEFERRED = (uint64_t)-640;
constexpr uint64_t BRANCH_SAMPLE_COUNTERS = BIT(19);
constexpr uint64_t MISC_LOST_SAMPLES_FILTERED = BIT(15);
/* Marks a sample whose stack copy sonde dropped. The kernel leaves this bit clear in samples. */
constexpr uint64_t MISC_STACK_DROPPED = BIT(15);

/* The bits of the flags in perf_event_attr, numbered as on a little-endian machine. */
enum attr_flag {
	ATTR_INHERIT = 1,
	ATTR_EXCLUDE_KERNEL = 5,
	ATTR_FREQ = 10,
	ATTR_SAMPLE_ID_ALL = 18,
	ATTR_USE_CLOCKID = 25,
	ATTR_DEFER_CALLCHAIN = 38,
	ATTR_DEFER_OUTPUT = 39,
};

constexpr size_t ATTR_FLAGS_OFFSET = 40;

/* The kernel's limits on the number of frames in a callchain. */
constexpr uint16_t DEFAULT_MAX_STACK = 127;
constexpr uint16_t DEFERRED_MAX_STACK = 510;
