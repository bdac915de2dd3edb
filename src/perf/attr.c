/* Parses perf_event_attr in either byte order. */
#include "perf/attr.h"

/*
 * Returns the mask of `flag` within its byte. The flags are a C bit-field, which a big-endian
 * machine allocates from the most significant bit.
 */
static uint8_t get_flag_mask(unsigned flag, bool is_big_endian)
{
	return is_big_endian ? 0x80 >> flag % 8 : 1 << flag % 8;
}

static uint64_t read_flags(struct cursor *cursor)
{
	const uint8_t *bytes = cursor_read_bytes(cursor, sizeof(uint64_t));
	bool is_big_endian = cursor->needs_byte_swap != HOST_IS_BIG_ENDIAN;
	uint64_t flags = 0;

	for (unsigned flag = 0; bytes && flag < 64; flag++)
		if (bytes[flag / 8] & get_flag_mask(flag, is_big_endian))
			flags |= BIT(flag);
	return flags;
}

struct event_attr event_attr_parse(struct cursor bytes)
{
	struct cursor *cursor = &bytes;
	struct event_attr attr = { .type = cursor_read_u32(cursor) };

	cursor_read_u32(cursor); /* size */
	attr.config = cursor_read_u64(cursor);
	attr.period = cursor_read_u64(cursor);
	attr.sample_type = cursor_read_u64(cursor);
	attr.read_format = cursor_read_u64(cursor);
	attr.flags = read_flags(cursor);
	cursor_seek(cursor, offsetof(struct perf_event_attr, branch_sample_type));
	attr.branch_sample_type = cursor_read_u64(cursor);
	attr.user_register_mask = cursor_read_u64(cursor);
	cursor_seek(cursor, offsetof(struct perf_event_attr, sample_max_stack));
	attr.max_stack = cursor_read_u16(cursor) ?: DEFAULT_MAX_STACK;
	return attr;
}

void event_attr_set_native_flag(struct perf_event_attr *native_attr, enum attr_flag flag)
{
	((uint8_t *)native_attr)[ATTR_FLAGS_OFFSET + flag / 8] |=
		get_flag_mask(flag, HOST_IS_BIG_ENDIAN);
}
