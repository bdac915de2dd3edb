/*
 * Bounds-checked reads of data in either byte order. A read past the end returns zero and sets
 * `has_failed`, which stays set, so a parser checks it once for each record.
 */
#pragma once

#include <byteswap.h>
#include <stdckdint.h>
#include <string.h>

#include "base/util.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct cursor {
	const uint8_t *data;
	size_t size, offset;
	/* Whether the byte order of `data` differs from the host's. */
	bool needs_byte_swap;
	bool has_failed;
};

static inline struct cursor cursor_create(const void *data, size_t size, bool needs_byte_swap)
{
	return (struct cursor){ .data = data, .size = size, .needs_byte_swap = needs_byte_swap };
}

static inline size_t cursor_get_remaining(const struct cursor *cursor)
{
	return cursor->size - cursor->offset;
}

/* Makes all later reads fail. `offset` keeps the position of the failed read. */
static inline void cursor_fail(struct cursor *cursor)
{
	cursor->has_failed = true;
	cursor->size = cursor->offset;
}

/* Consumes `size` bytes and returns their address, or nullptr on failure. */
static inline const void *cursor_read_bytes(struct cursor *cursor, uint64_t size)
{
	if (unlikely(size > cursor_get_remaining(cursor))) {
		cursor_fail(cursor);
		return nullptr;
	}

	/* This is integer arithmetic because the `data` of an empty cursor may be nullptr. */
	uintptr_t address = (uintptr_t)cursor->data + cursor->offset;
	cursor->offset += size;
	return (const void *)address;
}

/* Consumes an array and returns its address. Fails if `count * item_size` overflows. */
static inline const void *cursor_read_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t size;

	if (ckd_mul(&size, count, item_size))
		size = UINT64_MAX;
	return cursor_read_bytes(cursor, size);
}

/* Consumes `size` bytes and returns a cursor that is limited to them. */
static inline struct cursor cursor_read_slice(struct cursor *cursor, uint64_t size)
{
	const void *bytes = cursor_read_bytes(cursor, size);

	return (struct cursor){
		.data = bytes,
		.size = bytes ? size : 0,
		.needs_byte_swap = cursor->needs_byte_swap,
		.has_failed = cursor->has_failed,
	};
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
	if (cursor->has_failed || offset > cursor->size)
		cursor_fail(cursor);
	else
		cursor->offset = offset;
}

/* Defines bytes_load_uN(), which reads from an unaligned address, and cursor_read_uN(). */
#define DEFINE_CURSOR_READ(bits)                                                                 \
	static inline uint##bits##_t bytes_load_u##bits(const void *bytes, bool needs_byte_swap) \
	{                                                                                        \
		uint##bits##_t value;                                                            \
		memcpy(&value, bytes, sizeof(value));                                            \
		return needs_byte_swap ? bswap_##bits(value) : value;                            \
	}                                                                                        \
	static inline uint##bits##_t cursor_read_u##bits(struct cursor *cursor)                  \
	{                                                                                        \
		if (unlikely(cursor_get_remaining(cursor) < (bits) / 8)) {                       \
			cursor_fail(cursor);                                                     \
			return 0;                                                                \
		}                                                                                \
		cursor->offset += (bits) / 8;                                                    \
		return bytes_load_u##bits(cursor->data + cursor->offset - (bits) / 8,            \
					  cursor->needs_byte_swap);                              \
	}
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* Copies `count` 64-bit values to `values` in host byte order. Returns false on failure. */
static inline bool cursor_read_u64_array(struct cursor *cursor, uint64_t count, uint64_t *values)
{
	const void *bytes = cursor_read_array(cursor, count, sizeof(*values));

	if (!bytes)
		return false;
	memcpy(values, bytes, count * sizeof(*values));
	for (size_t i = 0; cursor->needs_byte_swap && i < count; i++)
		values[i] = bswap_64(values[i]);
	return true;
}

static inline uint8_t cursor_read_u8(struct cursor *cursor)
{
	const uint8_t *byte = cursor_read_bytes(cursor, 1);

	return byte ? *byte : 0;
}

/* Reads an unsigned LEB128 number. */
static inline uint64_t cursor_read_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor->offset < cursor->size; shift += 7) {
		uint8_t byte = cursor->data[cursor->offset++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

/* Reads a NUL-terminated string. Fails and returns "" if there is no terminator. */
static inline const char *cursor_read_string(struct cursor *cursor)
{
	size_t remaining = cursor_get_remaining(cursor);
	size_t length =
		remaining ? strnlen((const char *)cursor->data + cursor->offset, remaining) : 0;

	return cursor_read_bytes(cursor, length + 1) ?: "";
}
