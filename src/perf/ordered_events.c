/* Delivers the queued records in timestamp order. */
#include "perf/ordered_events.h"

constexpr size_t PREFETCH_DISTANCE = 4;

void ordered_events_flush(struct ordered_events *queue, uint64_t timestamp_ns,
			  void (*deliver_record)(void *context, const void *record), void *context)
{
	u64_pair_vec *pending = &queue->pending;

	u64_pairs_sort(pending->items, pending->count);

	size_t ready_count = vec_find_upper_bound(pending, key, timestamp_ns);
	if (!ready_count)
		return;
	for (size_t i = 0; i < ready_count; i++) {
		if (i + PREFETCH_DISTANCE < ready_count)
			__builtin_prefetch(
				(void *)(uintptr_t)pending->items[i + PREFETCH_DISTANCE].value);
		deliver_record(context, (const void *)(uintptr_t)pending->items[i].value);
	}
	pending->count -= ready_count;
	memmove(pending->items, pending->items + ready_count,
		pending->count * sizeof(struct u64_pair));
}

void ordered_events_free(struct ordered_events *queue)
{
	vec_free(&queue->pending);
}
