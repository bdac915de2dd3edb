/* Opens and reads the counters of a run, and records why a count is missing. */
#include "cmd/stat_counters.h"

#include <poll.h>

#include "base/log.h"
#include "event/open_error.h"
#include "event/rusage_count.h"

struct stat_row stat_row_from_event(const struct event_spec *event)
{
	return (struct stat_row){
		.name = xstrdup(event->name),
		.is_time = event_attr_is_clock(event->attr.type, event->attr.config),
		.unit = *event->unit ? event->unit : nullptr,
		.scale = event->scale,
		.min_running_fraction = 1,
	};
}

/* Tests whether this user may count anything in `scope`, which needs only user mode. */
static struct error *probe_user_mode(const struct scope *scope)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1 };

	return event_probe(&attr, scope);
}

/* Leaves `counter` without parts if the machine lacks `event`, or denies only kernel mode. */
static struct error *configure_counter(struct event_counter *counter,
				       const struct event_spec *event, struct stat_row *row,
				       const struct scope *scope)
{
	struct error *error = event_counter_configure(counter, event, scope);

	if (event_error_is_unsupported(error)) {
		error_free(error);
		row->status = STAT_STATUS_NOT_SUPPORTED;
		return nullptr;
	}
	if (event_error_is_denied(error) && event_is_kernel_only(&event->attr)) {
		error_free(error);
		error = probe_user_mode(scope);
	}
	return event_explain_open_error(error, event->name, scope);
}

static struct error *open_groups(struct stat_counters *counters, const struct scope *scope)
{
	const event_spec_vec *events = counters->events;

	for (size_t start = 0, end; start < events->count; start = end) {
		for (end = start + 1; end < events->count && events->items[end].is_group_member;)
			end++;

		const char *name = events->items[start].name;
		struct error *error =
			event_counter_open_group(&counters->counters[start], end - start, scope);

		/* Each event has passed its own probe, so the kernel rejects the combination. */
		if (end - start > 1 && event_error_is_unsupported(error)) {
			error_free(error);
			return error_create(
				"the PMU cannot count the %zu events in the group of %s "
				"at the same time; split the group",
				end - start, name);
		}
		TRY(event_explain_open_error(error, name, scope));
	}
	return nullptr;
}

struct error *stat_counters_open(struct stat_counters *counters, const event_spec_vec *events,
				 struct stat_row *rows, const struct scope *scope)
{
	*counters = (struct stat_counters){
		.events = events,
		.counters = xcalloc(events->count, sizeof(*counters->counters)),
		.rows = rows,
	};
	for (size_t i = 0; i < events->count; i++)
		TRY(configure_counter(&counters->counters[i], &events->items[i], &rows[i], scope));
	if (scope_kind_follows_threads(scope->kind)) {
		struct error *error = detach_monitor_open(&counters->detach_monitor, scope);

		if (error)
			log_warning("the counts will be too low if the target executes a setuid "
				    "file, which sonde cannot detect: %s",
				    error->message);
		error_free(error);
	}
	return open_groups(counters, scope);
}

void stat_counters_poll(struct stat_counters *counters, int fd, int timeout_ms)
{
	typedef VEC(struct pollfd) poll_request_vec;
	AUTO_VEC(poll_request_vec) requests = {};

	vec_push(&requests, (struct pollfd){ .fd = fd, .events = POLLIN });
	vec_foreach(ring, &counters->detach_monitor.source.rings.rings)
		vec_push(&requests, (struct pollfd){ .fd = ring->fd, .events = POLLIN });
	if (poll(requests.items, requests.count, timeout_ms) > 0)
		detach_monitor_drain(&counters->detach_monitor);
}

/* A count for `row` that is missing in one run is missing in the mean. */
static void set_missing_status(struct stat_row *row, enum stat_status status)
{
	if (row->status == STAT_STATUS_COUNTED)
		row->status = status;
}

static void add_reading(struct stat_row *row, const struct event_spec *event,
			const struct event_counter *counter)
{
	struct counter_reading reading = event_counter_read(counter);

	free(row->name);
	row->name = xasprintf("%s%s", event->name, counter->is_kernel_denied ? ":u" : "");
	row->is_uncore = counter->is_uncore;
	row->omits_cpus = counter->omits_cpus;
	vec_push(&row->counts, reading.count);
	row->min_running_fraction = MIN(row->min_running_fraction, reading.running_fraction);
	if (reading.running_fraction == 0)
		set_missing_status(row, STAT_STATUS_NOT_SCHEDULED);
}

void stat_counters_read(struct stat_counters *counters, const struct rusage *usage)
{
	const char *detached_program = detach_monitor_find_program(&counters->detach_monitor);

	for (size_t i = 0; i < counters->events->count; i++) {
		const struct event_spec *event = &counters->events->items[i];
		const struct event_counter *counter = &counters->counters[i];
		struct stat_row *row = &counters->rows[i];
		bool is_denied = !counter->parts.count;
		bool is_detached = detached_program && !counter->is_per_cpu;
		uint64_t count;

		if (row->status == STAT_STATUS_NOT_SUPPORTED)
			continue;
		if (!is_denied && !is_detached) {
			add_reading(row, event, counter);
		} else if (usage && rusage_get_event_count(usage, &event->attr, &count)) {
			vec_push(&row->counts, count);
			row->is_from_rusage = true;
		} else if (is_denied) {
			set_missing_status(row, STAT_STATUS_NOT_PERMITTED);
		} else {
			set_missing_status(row, STAT_STATUS_DETACHED);
			add_reading(row, event, counter);
			if (!row->detached_program)
				row->detached_program = xstrdup(detached_program);
		}
	}
}

void stat_counters_close(struct stat_counters *counters)
{
	for (size_t i = 0; counters->events && i < counters->events->count; i++)
		event_counter_close(&counters->counters[i]);
	free(counters->counters);
	detach_monitor_close(&counters->detach_monitor);
}
