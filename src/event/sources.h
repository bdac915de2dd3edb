/* The sources of event names other than perf's generic ones: sysfs, tracefs and libpfm. */
#pragma once

#include "event/parse.h"

/* Receives each event of a source. `description` may be empty. */
struct event_visitor {
	void (*visit)(void *context, const char *name, const char *description);
	void *context;
};

/*
 * Sets `spec` to the event "PMU/TERMS/". `terms` is a comma-separated list of TERM=VALUE items and
 * event aliases. `pmu_name` may also be the name of a generic event.
 */
[[nodiscard]] struct error *pmu_find_event(const char *pmu_name, const char *terms,
					   struct event_spec *spec);

/* Stores the code of a raw event such as "r1a8" in `*ret`. Returns false for any other `name`. */
bool pmu_parse_raw_event(const char *name, __u64 *ret);
void pmu_list_events(struct event_visitor visitor);

/*
 * Sets `*ret_exists` to whether the tracepoint `name`, SUBSYSTEM:EVENT, exists, and if so sets
 * `attr` to it. An error means that tracefs is inaccessible.
 */
[[nodiscard]] struct error *tracepoint_find_event(const char *name, struct perf_event_attr *attr,
						  bool *ret_exists);
[[nodiscard]] struct error *tracepoint_list_events(struct event_visitor visitor);

/* Sets `attr` to the model-specific event that the processor's vendor calls `name`. */
[[nodiscard]] struct error *libpfm_find_event(const char *name, struct perf_event_attr *attr);
[[nodiscard]] struct error *libpfm_list_events(struct event_visitor visitor);
