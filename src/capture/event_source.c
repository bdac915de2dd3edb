/* Opens an event for each thread or for each CPU, including the CPUs that come online later. */
#include "capture/event_source.h"

struct scope event_source_get_unfiltered_scope(const struct scope *scope)
{
	static const int all_threads_id = -1;
	struct scope unfiltered_scope = *scope;

	unfiltered_scope.kind = SCOPE_SYSTEM_WIDE;
	unfiltered_scope.ids = (int_vec){ .items = (int *)&all_threads_id, .count = 1 };
	return unfiltered_scope;
}

/* Adds the instances for the ids of `scope` on the CPU of `ring` to `events`. */
static struct error *open_on_cpu(struct event_set *events, struct scope scope,
				 struct perf_ring ring)
{
	scope.cpus = (int_vec){ .items = &ring.cpu, .count = 1 };
	return event_set_open(events, &scope, &(int_vec){ .items = &ring.fd, .count = 1 });
}

static struct error *open_per_cpu_instance(struct event_source *source, const struct scope *scope,
					   size_t ring_index)
{
	struct event_set *events = &source->events_by_ring.items[ring_index];
	struct scope cpu_scope =
		source->is_filtered ? event_source_get_unfiltered_scope(scope) : *scope;

	*events = (struct event_set){ .attr = source->events.attr,
				      .bpf_program_fd = source->events.bpf_program_fd };
	/* Until its BPF program is attached, an enabled event would sample every process. */
	events->attr.disabled = 1;
	TRY(open_on_cpu(events, cpu_scope, source->rings.rings.items[ring_index]));
	if (!source->events.attr.disabled)
		event_set_set_enabled(events, true);
	return nullptr;
}

static struct error *open_per_cpu_instances(struct event_source *source, const struct scope *scope)
{
	if (source->events_by_ring.count)
		return nullptr;
	vec_grow_zeroed(&source->events_by_ring, source->rings.rings.count);
	for (size_t i = 0; i < source->rings.rings.count; i++)
		if (int_vec_contains(&scope->cpus, source->rings.rings.items[i].cpu))
			TRY(open_per_cpu_instance(source, scope, i));
	return nullptr;
}

/*
 * A per-thread instance opens on an offline CPU too, and works once that CPU is online. A PMU that
 * refuses this leaves the CPU unsampled.
 */
static struct error *open_per_thread_instances(struct event_source *source,
					       const struct scope *scope)
{
	AUTO_VEC(int_vec) online_ring_fds = {};

	vec_foreach(ring, &source->rings.rings)
		if (int_vec_contains(&scope->cpus, ring->cpu))
			vec_push(&online_ring_fds, ring->fd);
	TRY(event_set_open(&source->events, scope, &online_ring_fds));
	vec_foreach(ring, &source->rings.rings)
		if (!int_vec_contains(&scope->cpus, ring->cpu))
			error_free(open_on_cpu(&source->events, *scope, *ring));
	return nullptr;
}

struct error *event_source_open(struct event_source *source, const struct scope *scope)
{
	if (event_source_is_per_cpu(source, scope))
		return open_per_cpu_instances(source, scope);
	return open_per_thread_instances(source, scope);
}

void event_source_reopen_cpu(struct event_source *source, const struct scope *scope, int cpu)
{
	for (size_t i = 0; i < source->events_by_ring.count; i++) {
		struct event_set *events = &source->events_by_ring.items[i];

		if (source->rings.rings.items[i].cpu != cpu)
			continue;
		event_set_read_totals(events, &source->replaced_totals);
		event_set_close(events);

		/* The CPU may be offline again. Its next start causes another attempt. */
		struct error *error = open_per_cpu_instance(source, scope, i);
		if (error)
			event_set_close(events);
		error_free(error);
	}
}

void event_source_close(struct event_source *source)
{
	event_set_close(&source->events);
	vec_foreach(events, &source->events_by_ring)
		event_set_close(events);
	vec_free(&source->events_by_ring);
	ring_set_close(&source->rings);
}

void event_source_set_enabled(struct event_source *source, bool is_enabled)
{
	source->events.attr.disabled = !is_enabled;
	event_set_set_enabled(&source->events, is_enabled);
	vec_foreach(events, &source->events_by_ring)
		event_set_set_enabled(events, is_enabled);
}

struct event_totals event_source_read_totals(const struct event_source *source)
{
	struct event_totals totals = source->replaced_totals;

	event_set_read_totals(&source->events, &totals);
	vec_foreach(events, &source->events_by_ring)
		event_set_read_totals(events, &totals);
	return totals;
}
