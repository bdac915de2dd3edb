/* `sonde list`: prints the events that this machine supports. */
#include <stdio.h>

#include "base/log.h"
#include "cmd/options.h"
#include "event/counter.h"
#include "event/open_error.h"
#include "event/sources.h"
#include "perf/event_names.h"
#include "report/table.h"

struct event_listing {
	struct table table;
	/* A row is listed if its name or kind matches one of these, or if there are none. */
	char **patterns;
	const char *kind;
	/* Whether to list only the events that can be opened. */
	bool should_probe;
};

static bool matches_patterns(const struct event_listing *listing, const char *name)
{
	static const struct {
		const char *abbreviation, *kind;
	} kind_aliases[] = { { "hw", "hardware" }, { "sw", "software" } };

	for (char **pattern = listing->patterns; *pattern; pattern++) {
		if (strcasestr(name, *pattern) || !strcmp(listing->kind, *pattern))
			return true;
		for (size_t i = 0; i < ARRAY_SIZE(kind_aliases); i++)
			if (!strcmp(*pattern, kind_aliases[i].abbreviation) &&
			    !strcmp(listing->kind, kind_aliases[i].kind))
				return true;
	}
	return !*listing->patterns;
}

static struct error *probe_event(const char *name)
{
	AUTO(event_specs_free) event_spec_vec specs = {};

	TRY(event_specs_parse(name, &specs));
	return event_counter_probe(specs.items);
}

static bool can_open_event(const char *name)
{
	struct error *error = probe_event(name);
	bool is_available = !error;

	error_free(error);
	return is_available;
}

static void add_row(void *context, const char *name, const char *description)
{
	struct event_listing *listing = context;

	if (!matches_patterns(listing, name) || (listing->should_probe && !can_open_event(name)))
		return;
	table_add_cell(&listing->table, "%s", name);
	table_add_cell(&listing->table, "%s", listing->kind);
	table_add_cell(&listing->table, "%s", description);
}

static void add_generic_events(struct event_listing *listing)
{
	static const char *const kinds[] = {
		[PERF_TYPE_HARDWARE] = "hardware",
		[PERF_TYPE_SOFTWARE] = "software",
		[PERF_TYPE_HW_CACHE] = "cache",
	};

	for (const struct generic_event *event = generic_events; event->name; event++) {
		const struct generic_event *canonical =
			generic_event_find_by_config(event->type, event->config);
		AUTO_FREE char *description =
			canonical == event ? nullptr : xasprintf("alias of %s", canonical->name);

		listing->kind = kinds[event->type];
		add_row(listing, event->name, description ?: "");
	}
}

static void log_and_free_error(struct error *error)
{
	if (error)
		log_error("%s", error->message);
	error_free(error);
}

static int run_list(int argc, char **argv)
{
	static const struct table_column columns[] = { { .title = "event" },
						       { .title = "kind" },
						       { .title = "", .style = TEXT_STYLE_DIM } };
	struct event_listing listing = {
		.patterns = options_parse(&command_list, &(const struct option_spec){}, argc, argv),
		.should_probe = true,
	};
	struct event_visitor visitor = { add_row, &listing };

	struct error *error = probe_event("cpu-clock");
	if (error)
		return command_report_error(event_explain_open_error(error, "cpu-clock", nullptr));
	listing.table = table_create(columns, ARRAY_SIZE(columns));
	add_generic_events(&listing);
	listing.kind = "pmu";
	pmu_list_events(visitor);

	/*
	 * Do not probe the rest: some libpfm events cannot be opened without a unit mask, and
	 * closing a tracepoint event takes tens of milliseconds.
	 */
	listing.should_probe = false;
	listing.kind = "processor";
	if (can_open_event("cycles"))
		log_and_free_error(libpfm_list_events(visitor));
	else
		log_info("this machine offers no hardware events; `record` uses cpu-clock");
	listing.kind = "tracepoint";
	log_and_free_error(tracepoint_list_events(visitor));
	table_finish(&listing.table, stdout);
	return EXIT_SUCCESS;
}

const struct command command_list = {
	.name = "list",
	.summary = "List the events that this machine supports",
	.usage = "[KIND|WORD...]",
	.examples = "  sonde list hardware software\n  sonde list sched",
	.run = run_list,
};
