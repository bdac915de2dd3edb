/* Derives the counts of software events from a process's resource usage. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/resource.h>

/*
 * Stores in `*ret` the value that `usage` has for the event `attr`. Returns false if it has none,
 * which includes every event that is restricted to user or kernel mode.
 */
bool rusage_get_event_count(const struct rusage *usage, const struct perf_event_attr *attr,
			    uint64_t *ret);
