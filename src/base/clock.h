/* Reads the system clocks in nanoseconds. */
#pragma once

#include <time.h>

#include "base/util.h"

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Reads CLOCK_MONOTONIC, the clock of all timestamps in a live recording. */
static inline uint64_t clock_get_monotonic_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}
