/* The records of one drain of the ring buffers, which the processing thread receives together. */
#pragma once

#include "base/vec.h"
#include "perf/session_event.h"
#include "profile/recording_stats.h"

enum batch_entry_kind : uint16_t {
	/* The payload is a record from a perf ring buffer. */
	BATCH_ENTRY_PERF_RECORD,
	/* The payload is a struct bpf_sample and its data. */
	BATCH_ENTRY_BPF_SAMPLE,
	/* The payload is a synthesized struct session_event, followed by its string. */
	BATCH_ENTRY_SESSION_EVENT,
};

/*
 * The backpressure level: what a drain discards. Stacks are dropped before samples, because a
 * sample without a stack still counts for its leaf function.
 */
enum drop_policy { DROP_NONE, DROP_STACKS, DROP_SAMPLES };

struct batch_entry {
	uint32_t size; /* of `payload`; a multiple of 8 bytes */
	enum batch_entry_kind kind;
	uint16_t event_index; /* selects the attr, see capture_get_attr() */
	alignas(uint64_t) char payload[];
};

static inline const void *batch_entry_get_payload(const struct batch_entry *entry)
{
	return entry->payload;
}

struct batch {
	/* A sequence of struct batch_entry. */
	byte_vec entries;
	/* All records of later batches have later timestamps than this. */
	uint64_t complete_until_ns;
	/* The latest timestamp of an entry. The processing thread sets this member. */
	uint64_t max_timestamp_ns;
	/* The time at which a poll of the blocked threads was due, or 0 if none is. */
	uint64_t poll_deadline_ns;
	/* The output file is rotated after this batch. */
	bool ends_interval;
	/* The increase of each statistic since the previous batch. */
	uint64_t stats[RECORDING_STAT_COUNT];
};

/* Appends an entry, and returns its uninitialized payload, which the next addition may move. */
static inline void *batch_add_entry(struct batch *batch, enum batch_entry_kind kind,
				    uint16_t event_index, size_t payload_size)
{
	size_t aligned_size = ALIGN_UP(payload_size, sizeof(uint64_t));
	struct batch_entry *entry =
		(struct batch_entry *)vec_extend(&batch->entries, sizeof(*entry) + aligned_size);

	*entry = (struct batch_entry){ .size = aligned_size,
				       .kind = kind,
				       .event_index = event_index };
	return entry->payload;
}

/* Appends a copy of `event`. `string` is the path of an mmap, the name of a comm, or else "". */
void batch_add_event(struct batch *batch, const struct session_event *event, const char *string);

/* Returns the event of a BATCH_ENTRY_SESSION_EVENT. The event's string points into `entry`. */
struct session_event batch_entry_get_event(const struct batch_entry *entry);

void batch_destroy(struct batch *batch);
