/* The generic events, which have the same numbers on every kernel, under perf's names. */
#pragma once

#include "base/util.h"

struct generic_event {
	const char *name;
	uint32_t type;
	uint64_t config;
};

/* The array ends with a zeroed entry. The canonical name of an event precedes its aliases. */
extern const struct generic_event generic_events[];

/* The lookups return nullptr if there is no such generic event. */
const struct generic_event *generic_event_find_by_name(const char *name);
const struct generic_event *generic_event_find_by_config(uint32_t type, uint64_t config);
