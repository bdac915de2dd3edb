/*
 * Sorts the records of several ring buffers by timestamp. The caller flushes a record once no
 * earlier one can arrive. Records with equal timestamps keep their order.
 */
#pragma once

#include "base/sort.h"

/* A zeroed queue is empty. */
struct ordered_events {
	u64_pair_vec pending; /* timestamps and record pointers */
};

static inline void ordered_events_add(struct ordered_events *queue, uint64_t timestamp_ns,
				      const void *record)
{
	vec_push(&queue->pending, (struct u64_pair){ timestamp_ns, (uintptr_t)record });
}

/*
 * Removes the records up to and including `timestamp_ns`, and passes them in order to
 * `deliver_record`, which must not add records.
 */
void ordered_events_flush(struct ordered_events *queue, uint64_t timestamp_ns,
			  void (*deliver_record)(void *context, const void *record), void *context);

void ordered_events_free(struct ordered_events *queue);
