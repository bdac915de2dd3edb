/* The counters of one run of `sonde stat`, and their conversion to the rows of its table. */
#pragma once

#include <sys/resource.h>

#include "capture/detach_monitor.h"
#include "event/counter.h"
#include "report/stat_view.h"

struct stat_counters {
	const event_spec_vec *events;
	/* These have one item for each of `events`. The rows are borrowed. */
	struct event_counter *counters;
	struct stat_row *rows;
	struct detach_monitor detach_monitor;
};

/* Returns the row for `event` before its first run. */
struct stat_row stat_row_from_event(const struct event_spec *event);

/*
 * Opens a counter for each of `events` in `scope`. An event that the machine lacks, or a
 * kernel-only event that this user may not count, is marked so in its item of `rows` and is not an
 * error. The caller closes `counters` after an error too.
 */
[[nodiscard]] struct error *stat_counters_open(struct stat_counters *counters,
					       const event_spec_vec *events, struct stat_row *rows,
					       const struct scope *scope);

/* Services the counters until `fd` is readable, a ring needs draining or `timeout_ms` expires. */
void stat_counters_poll(struct stat_counters *counters, int fd, int timeout_ms);

/*
 * Adds the counts of the run to the rows. `usage` is the target's resource usage, or nullptr if
 * that is unknown. It replaces the counts that the kernel withheld.
 */
void stat_counters_read(struct stat_counters *counters, const struct rusage *usage);
void stat_counters_close(struct stat_counters *counters);
