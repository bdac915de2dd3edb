/* Builds kernel perf records in either byte order, as perf_event_open(2) specifies them. */
#pragma once

#include "base/vec.h"
#include "perf/decode.h"

struct record_builder {
	byte_vec bytes;
	bool needs_byte_swap;
	size_t record_start;
};

void record_builder_free(struct record_builder *builder);
#define AUTO_RECORD_BUILDER AUTO(record_builder_free)

void record_put_u16(struct record_builder *builder, uint16_t value);
void record_put_u32(struct record_builder *builder, uint32_t value);
void record_put_u64(struct record_builder *builder, uint64_t value);
/* Appends `text` and its NUL, padded to a multiple of 8 bytes. */
void record_put_string(struct record_builder *builder, const char *text);
/* Appends `count`, then the `count` elements of `words`. */
void record_put_callchain(struct record_builder *builder, const uint64_t *words, size_t count);

void record_begin(struct record_builder *builder, uint32_t type, uint16_t misc);
/* Stores the size in the header and returns the record, which is valid until `builder` grows. */
struct perf_record record_end(struct record_builder *builder);

/* Expands to two arguments: an array of the values, and its length. */
#define WORDS(...) \
	(const uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ }))
