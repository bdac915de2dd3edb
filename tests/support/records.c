/* Implements the builder of perf records. */
#include "support/records.h"

void record_builder_free(struct record_builder *builder)
{
	vec_free(&builder->bytes);
}

#define DEFINE_PUT(bits)                                                              \
	void record_put_u##bits(struct record_builder *builder, uint##bits##_t value) \
	{                                                                             \
		value = bytes_load_u##bits(&value, builder->needs_byte_swap);         \
		vec_append(&builder->bytes, &value, sizeof(value));                   \
	}
DEFINE_PUT(16)
DEFINE_PUT(32)
DEFINE_PUT(64)

void record_put_string(struct record_builder *builder, const char *text)
{
	size_t end = builder->bytes.count + ALIGN_UP(strlen(text) + 1, 8);

	vec_append(&builder->bytes, text, strlen(text));
	vec_grow_zeroed(&builder->bytes, end);
}

void record_put_callchain(struct record_builder *builder, const uint64_t *words, size_t count)
{
	record_put_u64(builder, count);
	for (size_t i = 0; i < count; i++)
		record_put_u64(builder, words[i]);
}

void record_begin(struct record_builder *builder, uint32_t type, uint16_t misc)
{
	builder->record_start = builder->bytes.count;
	record_put_u32(builder, type);
	record_put_u16(builder, misc);
	record_put_u16(builder, 0);
}

struct perf_record record_end(struct record_builder *builder)
{
	uint8_t *header = builder->bytes.items + builder->record_start;
	uint16_t size = builder->bytes.count - builder->record_start;

	size = bytes_load_u16(&size, builder->needs_byte_swap);
	memcpy(header + offsetof(struct perf_event_header, size), &size, sizeof(size));
	return perf_record_from_header(header, builder->needs_byte_swap);
}
