/*
 * The layout of a .sonde file: a sequence of chunks, each of which is one compressed batch of
 * tagged columns. docs/file-format.md specifies the format.
 */
#pragma once

#include <endian.h>
#include <xxhash.h>

#include "base/cursor.h"
#include "base/vec.h"

#define FILE_MAGIC "\x89SONDE\r\n"
constexpr size_t FILE_MAGIC_SIZE = 8;
constexpr uint32_t FILE_VERSION = 1;
constexpr int MAX_FILE_WINDOW_LOG = 23;

constexpr uint64_t MAX_COLUMN_BATCH_SIZE = GIB;
constexpr uint64_t MAX_TABLE_ITEM_COUNT = BIT(28);

/*
 * Returns the limit on the total size of the batches in a file of `file_size` bytes, which keeps a
 * small file from exhausting memory.
 */
static inline uint64_t file_get_max_batch_bytes(uint64_t file_size)
{
	return 64 * MIB + 256 * file_size;
}

/* The members are little-endian. Both sizes are 0 in the end marker. */
struct chunk_header {
	uint32_t stored_size, batch_size;
	uint64_t checksum;
};

/*
 * Seeds the checksum with that of the previous chunk, which detects a missing or reordered chunk.
 */
static inline uint64_t chunk_compute_checksum(uint64_t previous_checksum, const void *stored_bytes,
					      uint32_t stored_size, uint32_t batch_size)
{
	return XXH3_64bits_withSeed(stored_bytes, stored_size, previous_checksum + batch_size);
}

/* The values are part of the .sonde file format: never change or reuse one. */
enum column {
	COLUMN_HEADER = 0,
	COLUMN_TIMES = 1,
	COLUMN_RECORDING_STATS = 2,
	COLUMN_EVENTS = 3,
	COLUMN_IMAGES = 4,
	COLUMN_THREADS = 5,

	COLUMN_CHAIN_LENGTH = 6,
	COLUMN_CHAIN_PARENT = 7,
	COLUMN_NODE_LOCATION = 8,
	COLUMN_KNOWN_LOCATION = 9,
	COLUMN_LOCATION_ID = 10,
	COLUMN_LOCATION_KIND_AND_IMAGE = 11,
	COLUMN_LOCATION_OFFSET = 12,

	COLUMN_SAMPLE_THREAD = 13,
	COLUMN_SAMPLE_EVENT = 14,
	COLUMN_SAMPLE_CPU = 15,
	COLUMN_SAMPLE_WEIGHT = 16,
	COLUMN_SAMPLE_TIME = 17,
	COLUMN_SAMPLE_STACK = 18,
	COLUMN_SAMPLE_COUNT = 19,
	COLUMN_STACK_UPDATES = 20,

	COLUMN_SYMBOLIZED_LOCATIONS = 21,
	COLUMN_FRAME_COUNT = 22,
	COLUMN_FRAME_FUNCTION = 23,
	COLUMN_FRAME_FILE = 24,
	COLUMN_FRAME_LINE = 25,
	COLUMN_FUNCTION_ATTRIBUTES = 26,
	COLUMN_FUNCTION_START = 27,
	COLUMN_FUNCTION_END = 28,
	COLUMN_STRINGS = 29,

	COLUMN_CODE = 30,
	COLUMN_LOSSES = 31,
	COLUMN_CONTENT_IDS = 32,
	COLUMN_COUNT,
};

/*
 * A column consists of two streams. A varint or a string goes to `bytes`. A bit-packed integer puts
 * its bit length in `bytes`, where it compresses well, and its incompressible low bits in `bits`.
 */
struct column_batch {
	byte_vec bytes[COLUMN_COUNT], bits[COLUMN_COUNT];
	size_t bit_count[COLUMN_COUNT];
};

struct column_batch *column_batch_create(void);
void column_batch_destroy(struct column_batch *batch);
void byte_vec_append_varint(byte_vec *bytes, uint64_t value);
void column_batch_write_bit_packed(struct column_batch *batch, enum column column, uint64_t value);

static inline void column_batch_write_varint(struct column_batch *batch, enum column column,
					     uint64_t value)
{
	byte_vec_append_varint(&batch->bytes[column], value);
}

static inline void column_batch_write_string(struct column_batch *batch, enum column column,
					     const char *string)
{
	vec_append(&batch->bytes[column], string, strlen(string) + 1);
}

/* Bits are loaded a word at a time, so this many readable bytes must follow a batch. */
constexpr size_t COLUMN_BATCH_PADDING = 8;

/* An absent column is empty. Reading past a column's end fails its cursor in `bytes`. */
struct column_reader {
	struct cursor bytes[COLUMN_COUNT], bits[COLUMN_COUNT];
	size_t bit_offset[COLUMN_COUNT];
};

/* Returns false if the columns do not fill `size` bytes exactly. `reader` borrows `bytes`. */
bool column_reader_init(struct column_reader *reader, const void *bytes, size_t size);
bool column_reader_has_failed(const struct column_reader *reader);

static inline size_t column_reader_get_remaining(const struct column_reader *reader,
						 enum column column)
{
	return cursor_get_remaining(&reader->bytes[column]);
}

static inline uint64_t column_reader_read_varint(struct column_reader *reader, enum column column)
{
	struct cursor *cursor = &reader->bytes[column];

	if (likely(cursor->offset < cursor->size && cursor->data[cursor->offset] < 0x80))
		return cursor->data[cursor->offset++];
	return cursor_read_varint(cursor);
}

static inline const char *column_reader_read_string(struct column_reader *reader,
						    enum column column)
{
	return cursor_read_string(&reader->bytes[column]);
}

/* Reads `bit_count` bits, at most 32. The caller checks that the stream has that many. */
static inline uint64_t column_reader_read_bits(struct column_reader *reader, enum column column,
					       unsigned bit_count)
{
	size_t bit_offset = reader->bit_offset[column];
	uint64_t word =
		bytes_load_u64(reader->bits[column].data + bit_offset / 8, HOST_IS_BIG_ENDIAN);

	reader->bit_offset[column] += bit_count;
	return (word >> (bit_offset % 8)) & (BIT(bit_count) - 1);
}

static inline uint64_t column_reader_read_bit_packed(struct column_reader *reader,
						     enum column column)
{
	uint64_t bit_length = column_reader_read_varint(reader, column);

	if (bit_length <= 1)
		return bit_length;

	/* The highest set bit is implied by the length. */
	uint64_t bit_count = bit_length - 1;
	if (unlikely(bit_count > 63 ||
		     reader->bit_offset[column] + bit_count > 8 * reader->bits[column].size)) {
		cursor_fail(&reader->bytes[column]);
		return 0;
	}

	uint64_t value =
		BIT(bit_count) | column_reader_read_bits(reader, column, MIN(bit_count, 32));
	if (bit_count > 32)
		value |= column_reader_read_bits(reader, column, bit_count - 32) << 32;
	return value;
}

/* Maps a signed `delta` to a small unsigned value: 0, -1, 1, -2 become 0, 1, 2, 3. */
static inline uint64_t zigzag_encode(uint64_t delta)
{
	return delta << 1 ^ -(delta >> 63);
}

static inline uint64_t zigzag_decode(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}
