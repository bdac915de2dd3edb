/* Writes integers to columns, and splits a decompressed batch into its columns. */
#include "profile_file/column_batch.h"

#include "base/bits.h"

struct column_batch *column_batch_create(void)
{
	return xcalloc(1, sizeof(struct column_batch));
}

void column_batch_destroy(struct column_batch *batch)
{
	for (size_t column = 0; column < COLUMN_COUNT; column++) {
		vec_free(&batch->bytes[column]);
		vec_free(&batch->bits[column]);
	}
	free(batch);
}

void byte_vec_append_varint(byte_vec *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec_push(bytes, value | 0x80);
	vec_push(bytes, value);
}

void column_batch_write_bit_packed(struct column_batch *batch, enum column column, uint64_t value)
{
	unsigned bit_length = bits_get_width(value);
	byte_vec *bits = &batch->bits[column];

	column_batch_write_varint(batch, column, bit_length);
	for (size_t remaining_bits = saturating_sub(bit_length, 1); remaining_bits;) {
		size_t used_bits = batch->bit_count[column] % 8;
		size_t copied_bits = MIN(remaining_bits, 8 - used_bits);

		if (!used_bits)
			vec_push(bits, 0);
		// NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): both counts are at most 8
		*vec_get_last(bits) |= (value & (BIT(copied_bits) - 1)) << used_bits;
		value >>= copied_bits;
		remaining_bits -= copied_bits;
		batch->bit_count[column] += copied_bits;
	}
}

bool column_reader_init(struct column_reader *reader, const void *bytes, size_t size)
{
	struct cursor input = cursor_create(bytes, size, false);

	*reader = (struct column_reader){};
	while (cursor_get_remaining(&input)) {
		uint64_t tag = cursor_read_varint(&input);
		struct cursor stream = cursor_read_slice(&input, cursor_read_varint(&input));
		struct cursor *streams = tag % 2 ? reader->bits : reader->bytes;
		uint64_t column = tag / 2;

		/* A later version may add columns, which this one skips. */
		if (column < COLUMN_COUNT)
			streams[column] = stream;
	}
	return !input.has_failed;
}

bool column_reader_has_failed(const struct column_reader *reader)
{
	for (size_t column = 0; column < COLUMN_COUNT; column++) {
		if (reader->bytes[column].has_failed)
			return true;
	}
	return false;
}
