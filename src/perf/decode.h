/* Decodes the kernel's records, from a ring buffer or a file, into session events. */
#pragma once

#include "base/map.h"
#include "perf/attr.h"
#include "perf/session_event.h"

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
};

static inline size_t perf_record_get_size(const void *header, bool needs_byte_swap)
{
	return bytes_load_u16((const uint8_t *)header + offsetof(struct perf_event_header, size),
			      needs_byte_swap);
}

/*
 * Returns a view of the record at `header`. The caller must have checked that its size is at least
 * RECORD_HEADER_SIZE and within the buffer.
 */
static inline struct perf_record perf_record_from_header(const void *header, bool needs_byte_swap)
{
	const uint8_t *bytes = header;

	return (struct perf_record){
		.type = bytes_load_u32(bytes, needs_byte_swap),
		.misc = bytes_load_u16(bytes + offsetof(struct perf_event_header, misc),
				       needs_byte_swap),
		.body = cursor_create(bytes + RECORD_HEADER_SIZE,
				      perf_record_get_size(header, needs_byte_swap) -
					      RECORD_HEADER_SIZE,
				      needs_byte_swap),
	};
}

/* The 16-bit size of a record limits the length of its callchain. */
constexpr size_t MAX_RECORD_WORDS = 65536 / sizeof(uint64_t);

struct decoder {
	struct session_event_sink sink;
	/* Maps event ids to event indexes (map_get_id()) for PERF_SAMPLE_READ. May be nullptr. */
	const struct map *event_index_by_id;
	struct map last_count_by_id;
	uint64_t callchain[MAX_RECORD_WORDS];
	uint64_t registers[64];
};

struct decoder *decoder_create(struct session_event_sink sink);
void decoder_destroy(struct decoder *decoder);

/* Passes the events of `record`, if any, to the sink. Returns false if `record` is malformed. */
bool decoder_process_record(struct decoder *decoder, const struct event_attr *attr,
			    struct perf_record record);

/* Return one field of `record` without decoding the others, or 0 if it has no such field. */
uint64_t perf_record_get_timestamp(const struct event_attr *attr, const struct perf_record *record);
uint64_t perf_record_get_event_id(const struct event_attr *attr, const struct perf_record *record);

/* Returns the period of `record`, which must be a sample. */
uint64_t perf_record_get_period(const struct event_attr *attr, const struct perf_record *record);
