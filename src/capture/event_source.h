/* One perf event of a recording: all its instances, and the ring buffers that they write to. */
#pragma once

#include "capture/ring_buffer.h"

struct event_source {
	/* The attr and the BPF program of all instances, and the per-thread instances. */
	struct event_set events;
	struct ring_set rings;
	/* The instances are per-CPU ones although the scope follows threads, and BPF filters them.
	 */
	bool is_filtered;

	/* The per-CPU instances, in the order of the rings. Each set has at most one. */
	VEC(struct event_set) events_by_ring;
	/* The final values of the per-CPU instances that were replaced. */
	struct event_totals replaced_totals;
};

/* Returns whether `source` has one instance for each CPU, as opposed to each thread and CPU. */
static inline bool event_source_is_per_cpu(const struct event_source *source,
					   const struct scope *scope)
{
	return source->is_filtered || !scope_kind_follows_threads(scope->kind);
}

/* Returns the scope in which a filtered source opens its instances. It borrows from `scope`. */
struct scope event_source_get_unfiltered_scope(const struct scope *scope);

/*
 * Opens the instances for `scope`, after the rings. Further calls add threads, and have no effect
 * on a per-CPU source. Errors are those of event_set_open().
 */
[[nodiscard]] struct error *event_source_open(struct event_source *source,
					      const struct scope *scope);

/* Replaces the per-CPU instance on `cpu`, which has come online. Accepts a zeroed source. */
void event_source_reopen_cpu(struct event_source *source, const struct scope *scope, int cpu);

/* Closes the instances and the rings. Accepts a zeroed source. */
void event_source_close(struct event_source *source);

void event_source_set_enabled(struct event_source *source, bool is_enabled);

/* Returns the sums over all current and replaced instances. */
struct event_totals event_source_read_totals(const struct event_source *source);
