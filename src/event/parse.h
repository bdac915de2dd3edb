/* Parses event specifications such as "cycles:u", in the syntax of perf or of OProfile. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/vec.h"

struct event_spec {
	/* The specification as the user wrote it. */
	char *name;
	/* Only the type, the config words, the modifiers and an explicit period are set. */
	struct perf_event_attr attr;
	/* The factor that converts a count to `unit`, or 0 if sysfs gives the event none. */
	double scale;
	/* The unit that sysfs gives the event, such as "Joules". It is empty for a plain count. */
	char unit[32];
	/* The event is in the same braces as the previous one. */
	bool is_group_member;
};

typedef VEC(struct event_spec) event_spec_vec;

/*
 * Appends the events of the comma-separated `list` to `specs`, up to the first invalid one. On a
 * hybrid x86 processor, a raw event yields one event for each type of core.
 */
[[nodiscard]] struct error *event_specs_parse(const char *list, event_spec_vec *specs);
void event_specs_free(event_spec_vec *specs);
