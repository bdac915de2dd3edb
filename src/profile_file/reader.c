/* Verifies and decompresses the chunks of a .sonde file, and passes each batch to the decoders. */
#include "profile_file/reader.h"

#include <zstd.h>

#include "profile_file/codec.h"

struct profile_reader {
	struct cursor input;
	uint64_t checksum; /* of the previous chunk */
	uint64_t total_decompressed_bytes;
	ZSTD_DCtx *zstd;
	byte_vec batch_bytes;
	struct stack_codec_state stack_state;
	struct sample_codec_state sample_state;
	struct symbol_decoder *symbol_decoder;
};

struct chunk {
	size_t file_offset;
	const void *stored_bytes;
	uint32_t stored_size, batch_size;
};

bool profile_file_has_magic(const void *bytes, size_t size)
{
	return size && memcmp(bytes, FILE_MAGIC, MIN(size, FILE_MAGIC_SIZE)) == 0;
}

static struct error *read_file_header(struct cursor *input)
{
	if (!profile_file_has_magic(input->data, input->size))
		return error_create("not a .sonde file");
	cursor_read_bytes(input, FILE_MAGIC_SIZE);

	uint32_t version = cursor_read_u32(input);
	if (version > FILE_VERSION)
		return error_create("unsupported format version %u, expected at most %u: "
				    "use a newer sonde",
				    version, FILE_VERSION);
	if (!version)
		return error_create("the file header is truncated or corrupt");
	return nullptr;
}

static struct error *read_chunk(struct profile_reader *reader, struct chunk *ret)
{
	struct cursor *input = &reader->input;

	ret->file_offset = input->offset;
	ret->stored_size = cursor_read_u32(input);
	ret->batch_size = cursor_read_u32(input);
	uint64_t stored_checksum = cursor_read_u64(input);
	ret->stored_bytes = cursor_read_bytes(input, ret->stored_size);
	if (input->has_failed)
		return error_create("the file is truncated after byte %zu: the recorder was killed "
				    "or is still running, or this is an incomplete copy",
				    ret->file_offset);
	reader->checksum = chunk_compute_checksum(reader->checksum, ret->stored_bytes,
						  ret->stored_size, ret->batch_size);
	if (stored_checksum != reader->checksum)
		return error_create("the file is corrupt after byte %zu: chunk checksum mismatch",
				    ret->file_offset);
	return nullptr;
}

/* Adds the size of the batch in `chunk` to the total, and checks both against their limits. */
static struct error *count_batch_size(struct profile_reader *reader, const struct chunk *chunk,
				      uint64_t file_size)
{
	reader->total_decompressed_bytes += chunk->batch_size;
	if (chunk->batch_size <= MAX_COLUMN_BATCH_SIZE &&
	    reader->total_decompressed_bytes <= file_get_max_batch_bytes(file_size))
		return nullptr;
	return error_create("the chunk at byte %zu expands past the limit of 1 GiB for a "
			    "chunk, or 64 MiB plus 256 times the file size in total",
			    chunk->file_offset);
}

/* Decompresses `chunk` into `reader->batch_bytes`. */
static struct error *decompress_chunk(struct profile_reader *reader, const struct chunk *chunk)
{
	TRY(count_batch_size(reader, chunk, reader->input.size));
	vec_grow_zeroed(&reader->batch_bytes, (size_t)chunk->batch_size + COLUMN_BATCH_PADDING);

	/* The extra byte detects a batch that is larger than its declared size. */
	ZSTD_outBuffer output = { .dst = reader->batch_bytes.items, .size = chunk->batch_size + 1 };
	ZSTD_inBuffer input = { .src = chunk->stored_bytes, .size = chunk->stored_size };
	size_t result = ZSTD_decompressStream(reader->zstd, &output, &input);

	if (ZSTD_isError(result))
		return error_create("cannot decompress the chunk at byte %zu: %s",
				    chunk->file_offset, ZSTD_getErrorName(result));
	if (input.pos != input.size || output.pos != chunk->batch_size)
		return error_create("the chunk at byte %zu does not decompress to its declared "
				    "size of %u bytes",
				    chunk->file_offset, chunk->batch_size);
	return nullptr;
}

static struct error *decode_chunk(struct profile_reader *reader, const struct chunk *chunk,
				  struct profile *profile)
{
	struct column_reader columns;

	TRY(decompress_chunk(reader, chunk));
	if (column_reader_init(&columns, reader->batch_bytes.items, chunk->batch_size) &&
	    table_codec_decode(&columns, profile) &&
	    stack_codec_decode(&reader->stack_state, &columns, profile) &&
	    sample_codec_decode(&reader->sample_state, &reader->stack_state.chain_ends, &columns,
				profile) &&
	    symbol_decoder_decode(reader->symbol_decoder, &columns, profile) &&
	    code_snapshots_decode(&profile->code_snapshots, &columns, profile->images.count) &&
	    !column_reader_has_failed(&columns))
		return nullptr;
	return error_create(
		"the chunk at byte %zu contains an invalid value, or exceeds the limit "
		"of 2^28 items in a table, 2^19 frames in a stack or 1024 frames at a location",
		chunk->file_offset);
}

static struct error *decode_file(struct profile_reader *reader, struct profile *profile,
				 struct error **ret_warning)
{
	TRY(read_file_header(&reader->input));
	for (bool is_first_chunk = true;; is_first_chunk = false) {
		struct chunk chunk;
		struct error *error = read_chunk(reader, &chunk);

		if (error && is_first_chunk)
			return error;
		if (error) {
			*ret_warning = error;
			return nullptr;
		}
		if (!chunk.batch_size)
			break;
		TRY(decode_chunk(reader, &chunk, profile));
	}

	size_t trailing_bytes = cursor_get_remaining(&reader->input);
	if (trailing_bytes)
		*ret_warning =
			error_create("%zu unexpected bytes follow the end marker", trailing_bytes);
	return nullptr;
}

static struct function make_placeholder_function(const struct location *location)
{
	struct function function = {
		.start = location->image ? location_get_lookup_offset(location) : location->offset,
		.image = location->image,
		.status = location->image ? SYMBOL_STATUS_BINARY_MISSING : SYMBOL_STATUS_UNMAPPED,
	};

	if (location->kind == LOCATION_INVALID)
		function.status = SYMBOL_STATUS_INVALID;
	return function;
}

/* Symbols are written after the samples that use them, so a truncated file lacks some. */
static void add_placeholder_symbols(struct profile *profile)
{
	struct profile_symbols *symbols = profile->symbols;

	vec_grow_zeroed(&symbols->spans, profile->locations.count);
	for (size_t id = 0; id < profile->locations.count; id++) {
		struct source_frame frame = { .function = symbols->functions.count };

		if (symbols->spans.items[id].count)
			continue;
		vec_push(&symbols->functions,
			 make_placeholder_function(&profile->locations.items[id]));
		profile_symbols_set_frames(symbols, id, &frame, 1);
	}
}

struct profile_reader *profile_reader_create(void)
{
	struct profile_reader *reader = xcalloc(1, sizeof(*reader));

	reader->zstd = check_allocation(ZSTD_createDCtx());
	reader->symbol_decoder = symbol_decoder_create();
	ZSTD_DCtx_setParameter(reader->zstd, ZSTD_d_windowLogMax, MAX_FILE_WINDOW_LOG);
	return reader;
}

void profile_reader_destroy(struct profile_reader *reader)
{
	symbol_decoder_destroy(reader->symbol_decoder);
	sample_codec_state_free(&reader->sample_state);
	stack_codec_state_free(&reader->stack_state);
	vec_free(&reader->batch_bytes);
	ZSTD_freeDCtx(reader->zstd);
	free(reader);
}

static bool has_complete_chunk(struct cursor input)
{
	uint64_t stored_size = cursor_read_u32(&input);

	cursor_read_bytes(&input, sizeof(struct chunk_header) - sizeof(uint32_t) + stored_size);
	return !input.has_failed;
}

struct error *profile_reader_consume(struct profile_reader *reader, byte_vec *buffer,
				     struct profile *profile)
{
	struct cursor *input = &reader->input;
	bool is_start_of_file = !input->size;

	if (buffer->count < sizeof(struct chunk_header))
		return nullptr;
	*input = cursor_create(buffer->items, buffer->count, HOST_IS_BIG_ENDIAN);
	/* A stream has no total size, so the expansion limit applies to each call. */
	reader->total_decompressed_bytes = 0;
	if (is_start_of_file)
		TRY(read_file_header(input));
	while (has_complete_chunk(*input)) {
		struct chunk chunk;

		TRY(read_chunk(reader, &chunk));
		if (chunk.batch_size)
			TRY(decode_chunk(reader, &chunk, profile));
	}
	buffer->count -= input->offset;
	memmove(buffer->items, buffer->items + input->offset, buffer->count);
	return nullptr;
}

struct error *profile_file_check_expansion(const void *bytes, size_t size, uint64_t file_size)
{
	struct profile_reader reader = { .input = cursor_create(bytes, size, HOST_IS_BIG_ENDIAN) };
	struct chunk chunk;
	struct error *defect;

	TRY(read_file_header(&reader.input));
	while (!(defect = read_chunk(&reader, &chunk)))
		TRY(count_batch_size(&reader, &chunk, file_size));
	error_free(defect); /* profile_file_read() reports it, unless it is the end of the file */
	return nullptr;
}

struct error *profile_file_read(const void *bytes, size_t size, struct profile *profile,
				struct error **ret_warning)
{
	struct profile_reader *reader = profile_reader_create();

	*ret_warning = nullptr;
	reader->input = cursor_create(bytes, size, HOST_IS_BIG_ENDIAN);
	struct error *error = decode_file(reader, profile, ret_warning);

	profile_reader_destroy(reader);
	TRY(error);
	add_placeholder_symbols(profile);
	profile_sort_samples(profile);
	return nullptr;
}
