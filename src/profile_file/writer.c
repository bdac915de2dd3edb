/* Compresses column batches and writes them as the chunks of a .sonde file. */
#include "profile_file/writer.h"

#include <zstd.h>

#include "base/file.h"
#include "profile_file/codec.h"

constexpr int COMPRESSION_LEVEL = 6;
constexpr int WINDOW_LOG = 19;
constexpr int MATCH_TABLE_LOG = 16;
/*
 * From this many bytes, a stream compresses better in its own zstd block, with its own entropy
 * table.
 */
constexpr size_t MIN_SEPARATE_BLOCK_SIZE = 200;
constexpr size_t MAX_BATCH_ROW_COUNT = 1 << 18;
/* No version assigns this column, so every reader skips it. */
constexpr size_t PADDING_COLUMN = 1023;
constexpr size_t PADDING_STREAM_SIZE = 4 * KIB;

struct sample_encoder {
	struct table_codec_state table_state;
	struct stack_codec_state stack_state;
	struct sample_codec_state sample_state;
};

struct profile_writer {
	int output_fd;
	bool has_failed;
	uint64_t file_size_bytes;
	uint64_t total_batch_bytes; /* of the chunks that are written */
	uint64_t checksum;	    /* of the previous chunk */
	/* Zeroed after the call. */
	struct first_chunk_callback first_chunk_callback;
	ZSTD_CCtx *zstd;
	/* The compressed bytes of the current chunk, and their size before compression. */
	byte_vec stored_bytes;
	size_t batch_size;
};

struct sample_encoder *sample_encoder_create(void)
{
	return xcalloc(1, sizeof(struct sample_encoder));
}

void sample_encoder_destroy(struct sample_encoder *encoder)
{
	if (!encoder)
		return;
	stack_codec_state_free(&encoder->stack_state);
	sample_codec_state_free(&encoder->sample_state);
	free(encoder);
}

struct column_batch *sample_encoder_encode(struct sample_encoder *encoder,
					   const struct profile *profile)
{
	struct column_batch *batch = column_batch_create();

	table_codec_encode(&encoder->table_state, profile, batch);
	stack_codec_encode(&encoder->stack_state, profile, batch);
	sample_codec_encode(&encoder->sample_state, &encoder->stack_state.chain_ends, profile,
			    batch);
	return batch;
}

struct profile_writer *profile_writer_create(int output_fd)
{
	struct profile_writer *writer = xcalloc(1, sizeof(*writer));

	writer->output_fd = output_fd;
	writer->zstd = check_allocation(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_hashLog, MATCH_TABLE_LOG);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_chainLog, MATCH_TABLE_LOG);
	return writer;
}

void profile_writer_set_first_chunk_callback(struct profile_writer *writer,
					     struct first_chunk_callback callback)
{
	writer->first_chunk_callback = callback;
}

void profile_writer_restart(struct profile_writer *writer, int output_fd)
{
	*writer = (struct profile_writer){ .output_fd = output_fd,
					   .zstd = writer->zstd,
					   .stored_bytes = writer->stored_bytes };
	ZSTD_CCtx_reset(writer->zstd, ZSTD_reset_session_only);
}

void profile_writer_destroy(struct profile_writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->zstd);
	vec_free(&writer->stored_bytes);
	free(writer);
}

static struct error *compress_bytes(struct profile_writer *writer, const void *bytes, size_t size,
				    ZSTD_EndDirective directive)
{
	ZSTD_inBuffer input = { .src = bytes, .size = size };
	size_t unflushed_bytes;

	writer->batch_size += size;
	do {
		vec_reserve(&writer->stored_bytes, ZSTD_CStreamOutSize());
		ZSTD_outBuffer output = {
			.dst = writer->stored_bytes.items,
			.size = writer->stored_bytes.capacity,
			.pos = writer->stored_bytes.count,
		};

		unflushed_bytes = ZSTD_compressStream2(writer->zstd, &output, &input, directive);
		if (ZSTD_isError(unflushed_bytes))
			return error_create("cannot compress a column batch: %s",
					    ZSTD_getErrorName(unflushed_bytes));
		writer->stored_bytes.count = output.pos;
	} while (input.pos < size || (directive == ZSTD_e_flush && unflushed_bytes));
	return nullptr;
}

static struct error *compress_stream(struct profile_writer *writer, size_t tag,
				     const byte_vec *stream, ZSTD_EndDirective directive)
{
	AUTO_VEC(byte_vec) stream_header = {};

	if (!stream->count)
		return nullptr;
	byte_vec_append_varint(&stream_header, tag);
	byte_vec_append_varint(&stream_header, stream->count);
	TRY(compress_bytes(writer, stream_header.items, stream_header.count, ZSTD_e_continue));
	return compress_bytes(writer, stream->items, stream->count, directive);
}

/*
 * Appends incompressible bytes to the current batch while the file expands more than a reader
 * accepts. Only millions of identical samples compress that well.
 */
static struct error *pad_batch(struct profile_writer *writer)
{
	AUTO_VEC(byte_vec) padding = {};

	while (writer->total_batch_bytes + writer->batch_size >
	       file_get_max_batch_bytes(writer->file_size_bytes + writer->stored_bytes.count)) {
		uint64_t offset = writer->total_batch_bytes + writer->batch_size;

		for (padding.count = 0; padding.count < PADDING_STREAM_SIZE; offset++) {
			uint64_t word = XXH3_64bits(&offset, sizeof(offset));

			vec_append(&padding, &word, sizeof(word));
		}
		TRY(compress_stream(writer, 2 * PADDING_COLUMN, &padding, ZSTD_e_flush));
	}
	return nullptr;
}

/* Short byte streams share the first zstd block with the bit streams, which are incompressible. */
static struct error *compress_batch(struct profile_writer *writer, const struct column_batch *batch)
{
	for (size_t column = 0; column < COLUMN_COUNT; column++) {
		TRY(compress_stream(writer, 2 * column + 1, &batch->bits[column], ZSTD_e_continue));
		if (batch->bytes[column].count < MIN_SEPARATE_BLOCK_SIZE)
			TRY(compress_stream(writer, 2 * column, &batch->bytes[column],
					    ZSTD_e_continue));
	}
	if (writer->batch_size)
		TRY(compress_bytes(writer, nullptr, 0, ZSTD_e_flush));
	for (size_t column = 0; column < COLUMN_COUNT; column++) {
		if (batch->bytes[column].count >= MIN_SEPARATE_BLOCK_SIZE)
			TRY(compress_stream(writer, 2 * column, &batch->bytes[column],
					    ZSTD_e_flush));
	}
	TRY(pad_batch(writer));
	writer->total_batch_bytes += writer->batch_size;
	if (writer->batch_size > MAX_COLUMN_BATCH_SIZE)
		return error_create(
			"a column batch has %zu bytes, which exceeds the limit of 1 GiB",
			writer->batch_size);
	return nullptr;
}

static struct error *write_bytes(struct profile_writer *writer, const void *bytes, size_t size)
{
	TRY(file_write_all(writer->output_fd, bytes, size));
	writer->file_size_bytes += size;
	return nullptr;
}

/* Writes `batch` as one chunk, or the end marker if `batch` is nullptr. Skips an empty batch. */
static struct error *write_chunk(struct profile_writer *writer, const struct column_batch *batch)
{
	byte_vec *stored_bytes = &writer->stored_bytes;

	if (!writer->file_size_bytes) {
		TRY(write_bytes(writer, FILE_MAGIC, FILE_MAGIC_SIZE));
		TRY(write_bytes(writer, &(uint32_t){ htole32(FILE_VERSION) }, sizeof(uint32_t)));
	}
	stored_bytes->count = 0;
	writer->batch_size = 0;
	if (batch) {
		TRY(compress_batch(writer, batch));
		if (!writer->batch_size)
			return nullptr;
	}
	writer->checksum = chunk_compute_checksum(writer->checksum, stored_bytes->items,
						  stored_bytes->count, writer->batch_size);

	struct chunk_header header = {
		.stored_size = htole32(stored_bytes->count),
		.batch_size = htole32(writer->batch_size),
		.checksum = htole64(writer->checksum),
	};
	TRY(write_bytes(writer, &header, sizeof(header)));
	TRY(write_bytes(writer, stored_bytes->items, stored_bytes->count));

	struct first_chunk_callback callback = writer->first_chunk_callback;

	writer->first_chunk_callback = (struct first_chunk_callback){};
	return callback.call ? callback.call(callback.context) : nullptr;
}

static struct error *write_unless_failed(struct profile_writer *writer,
					 const struct column_batch *batch)
{
	if (writer->has_failed)
		return error_create("cannot write a chunk after an earlier write failed");

	struct error *error = write_chunk(writer, batch);

	writer->has_failed = error != nullptr;
	return error;
}

struct error *profile_writer_write_batch(struct profile_writer *writer, struct column_batch *batch)
{
	struct error *error = write_unless_failed(writer, batch);

	column_batch_destroy(batch);
	return error;
}

struct error *profile_writer_finish(struct profile_writer *writer)
{
	return write_unless_failed(writer, nullptr);
}

uint64_t profile_writer_get_size(const struct profile_writer *writer)
{
	return writer->file_size_bytes;
}

static struct error *write_profile(const struct profile *profile, struct profile_writer *writer,
				   struct sample_encoder *sample_encoder,
				   struct symbol_encoder *symbol_encoder)
{
	struct profile slice = *profile;
	size_t first_index = 0;

	if (MAX(profile->samples.row_count, profile->nodes.count) > MAX_TABLE_ITEM_COUNT ||
	    profile->symbols->frames.count > MAX_TABLE_ITEM_COUNT)
		return error_create("the profile exceeds the limit of 2^28 samples, stack nodes or "
				    "frames in a .sonde file");
	/* A profile without samples still needs one batch for its other tables. */
	do {
		size_t row_count =
			MIN(profile->samples.row_count - first_index, MAX_BATCH_ROW_COUNT);

		slice.samples = sample_table_get_slice(&profile->samples, first_index, row_count);
		TRY(profile_writer_write_batch(writer,
					       sample_encoder_encode(sample_encoder, &slice)));
		first_index += row_count;
	} while (first_index < profile->samples.row_count);

	struct column_batch *symbol_batch =
		symbol_encoder_encode(symbol_encoder, profile->symbols, profile->locations.items);

	TRY(profile_writer_write_batch(writer, symbol_batch));
	TRY(profile_writer_write_batch(writer, code_snapshots_encode(&profile->code_snapshots)));
	return profile_writer_finish(writer);
}

struct error *profile_file_write(const struct profile *profile, int output_fd)
{
	struct profile_writer *writer = profile_writer_create(output_fd);
	struct sample_encoder *sample_encoder = sample_encoder_create();
	struct symbol_encoder *symbol_encoder = symbol_encoder_create();
	struct error *error = write_profile(profile, writer, sample_encoder, symbol_encoder);

	symbol_encoder_destroy(symbol_encoder);
	sample_encoder_destroy(sample_encoder);
	profile_writer_destroy(writer);
	return error;
}
