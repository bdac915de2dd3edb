/* Prints the counts of `sonde stat`. */
#pragma once

#include <stdio.h>

#include "base/vec.h"

typedef VEC(double) double_vec;

enum stat_status {
	STAT_STATUS_COUNTED,
	STAT_STATUS_NOT_SUPPORTED,
	/* The event occurs only in kernel mode, which this user may not observe. */
	STAT_STATUS_NOT_PERMITTED,
	/* The event was never scheduled on its PMU. */
	STAT_STATUS_NOT_SCHEDULED,
	/* The kernel detached the event from a process, so the counts are lower bounds. */
	STAT_STATUS_DETACHED,
};

struct stat_row {
	char *name;
	enum stat_status status;
	/* Whether the counts are nanoseconds. */
	bool is_time;
	/* The borrowed unit of the counts after scaling, or nullptr if sysfs gives none. */
	const char *unit;
	/* The factor that converts a count to `unit`, or 0 if the counts need no conversion. */
	double scale;
	/* With STAT_STATUS_COUNTED or STAT_STATUS_DETACHED, one count for each run. */
	double_vec counts;
	/* A value below 1 means that the event was not counted for the whole run. */
	double min_running_fraction;
	/* The event is not counted on all CPUs, and the time on the others is not extrapolated. */
	bool omits_cpus;
	/* The counts include the work of all processes. */
	bool is_uncore;
	bool is_from_rusage;
	/* With STAT_STATUS_DETACHED, the name of a program that was not counted. */
	char *detached_program;
};

/* The first row is the elapsed time. */
typedef VEC(struct stat_row) stat_table;

void stat_print(FILE *out, const stat_table *rows);
void stat_print_json(FILE *out, const stat_table *rows);
/*
 * Prints perf's fields in perf's order: count, unit, event, margin of error (only for several runs)
 * and the percentage of time running.
 */
void stat_print_separated(FILE *out, const stat_table *rows, const char *separator);
