/* The fields of a perf_event_attr that determine the layout and meaning of the event's records. */
#pragma once

#include "base/cursor.h"
#include "perf/abi.h"

struct event_attr {
	uint32_t type;
	uint64_t config;
	uint64_t period; /* the frequency if ATTR_FREQ is set */
	uint64_t sample_type, read_format, branch_sample_type;
	uint64_t flags;
	uint64_t user_register_mask;
	uint16_t max_stack;
	uint16_t event_index; /* copied to the event's samples */
};

/* Parses a perf_event_attr of any version. The fields that `bytes` does not include are zero. */
struct event_attr event_attr_parse(struct cursor bytes);

/* Sets `flag`, which the system headers may not declare, in `native_attr`. */
void event_attr_set_native_flag(struct perf_event_attr *native_attr, enum attr_flag flag);

static inline bool event_attr_has_flag(const struct event_attr *attr, enum attr_flag flag)
{
	return attr->flags & BIT(flag);
}

/* Returns whether the event with this `type` and `config` counts nanoseconds. */
static inline bool event_attr_is_clock(uint32_t type, uint64_t config)
{
	return type == PERF_TYPE_SOFTWARE &&
	       (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
}
