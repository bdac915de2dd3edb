/* Implements the record reader: buffering, zstd decompression and ordering by rounds. */
#include "perf_data/records.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/expansion.h"
#include "perf_data/header.h"

constexpr uint64_t BLOCK_SIZE = MIB;
constexpr uint64_t MAX_RECORD_SIZE = 64 * KIB;
/* The size of the reordering window for a recording without FINISHED_ROUND records. */
constexpr uint64_t MAX_BUFFERED_SIZE = 256 * MIB;
constexpr uint64_t MAX_RESIDENT_SIZE = 8 * MIB;
constexpr uint64_t MAX_TRACING_DATA_SIZE = 256 * MIB;
constexpr uint64_t MAX_COMPRESSION_RATIO = 1000;
/* The unused space of stack copies compresses well, but not beyond this ratio. */
constexpr uint64_t MAX_STACK_COPY_COMPRESSION_RATIO = 20000;

static void notify_before_release(const struct record_reader *reader)
{
	if (reader->handler.release_records)
		reader->handler.release_records(reader->handler.context);
}

/* Returns how much of `size`, a number of bytes that were read, the file really occupies. */
static uint64_t get_stored_size(const struct record_reader *reader, uint64_t size)
{
	return MIN(size, reader->compressed_file_size ?: UINT64_MAX);
}

static void check_item_count(struct record_reader *reader)
{
	uint64_t item_count = reader->record_count;

	if (reader->handler.count_stack_nodes)
		item_count += reader->handler.count_stack_nodes(reader->handler.context);
	if (!reader->limit_error)
		reader->limit_error = expansion_check_item_count(
			item_count, get_stored_size(reader, reader->stored_bytes));
}

static uint64_t get_max_compression_ratio(const struct perf_data_header *header)
{
	vec_foreach(event, &header->events) {
		if (event->attr.sample_type & PERF_SAMPLE_STACK_USER)
			return MAX_STACK_COPY_COMPRESSION_RATIO;
	}
	return MAX_COMPRESSION_RATIO;
}

static void check_compression_ratio(struct record_reader *reader)
{
	if (reader->limit_error || reader->decompressed_bytes <= MAX_BUFFERED_SIZE)
		return;

	uint64_t max_ratio = get_max_compression_ratio(reader->header);

	if (reader->decompressed_bytes >
	    MAX_BUFFERED_SIZE + max_ratio * get_stored_size(reader, reader->compressed_bytes))
		reader->limit_error = error_create(
			"the compressed records expand past the limit of 256 MiB plus %" PRIu64
			" times their size",
			max_ratio);
}

/*
 * Counts a record with a body of `body_size` bytes as read. Periodically checks the limits on
 * expansion, and drops the mapped pages to limit the RSS.
 */
static void account_resident_bytes(struct record_reader *reader, size_t body_size)
{
	reader->resident_bytes += RECORD_HEADER_SIZE + body_size;
	if (likely(reader->resident_bytes < MAX_RESIDENT_SIZE))
		return;
	notify_before_release(reader);
	check_item_count(reader);
	vec_foreach(file, &reader->mapped_files)
		memory_release_file_pages(file->bytes, file->size);
	reader->resident_bytes = 0;
}

static void deliver_record(void *context, const void *bytes)
{
	struct record_reader *reader = context;
	struct perf_data_record decoded = { .record = perf_record_from_header(
						    bytes, reader->header->needs_byte_swap) };

	if (unlikely(reader->limit_error))
		return;
	if (decoded.record.type < RECORD_ATTR)
		decoded.attr = perf_data_header_find_attr(reader->header, &decoded.record);
	reader->handler.handle_record(reader->handler.context, &decoded);
	account_resident_bytes(reader, decoded.record.body.size);
}

/* Delivers the records up to `timestamp_ns`, and frees the blocks that hold no later ones. */
static void deliver_until(struct record_reader *reader, uint64_t timestamp_ns)
{
	size_t retained_count = 0;

	ordered_events_flush(&reader->ordered_events, timestamp_ns, deliver_record, reader);
	vec_foreach(block, &reader->blocks) {
		if (block->max_timestamp_ns > timestamp_ns) {
			reader->blocks.items[retained_count++] = *block;
		} else {
			notify_before_release(reader);
			reader->buffered_bytes -= BLOCK_SIZE;
			free(block->bytes);
		}
	}
	reader->blocks.count = retained_count;
}

/* Ensures that the block of `stream` has space for a record of the maximum size. */
static void reserve_record_space(struct record_reader *reader, struct record_stream *stream)
{
	struct record_block full_block = stream->block;

	if (full_block.bytes && BLOCK_SIZE - full_block.size >= MAX_RECORD_SIZE)
		return;
	stream->block = (struct record_block){
		.bytes = xmalloc(BLOCK_SIZE),
		.size = full_block.size - full_block.parsed_bytes,
	};
	if (!full_block.bytes)
		return;
	memcpy(stream->block.bytes, full_block.bytes + full_block.parsed_bytes, stream->block.size);
	vec_push(&reader->blocks, full_block);
	reader->buffered_bytes += BLOCK_SIZE;
	if (!full_block.max_timestamp_ns)
		deliver_until(reader, 0); /* frees the block, which has no queued record */
	else if (reader->buffered_bytes > MAX_BUFFERED_SIZE)
		deliver_until(reader,
			      reader->blocks.items[reader->blocks.count / 2].max_timestamp_ns);
}

static struct error *parse_block(struct record_reader *reader, struct record_stream *stream)
{
	struct record_block *block = &stream->block;
	struct cursor cursor =
		cursor_create(block->bytes, block->size, reader->header->needs_byte_swap);

	cursor.offset = block->parsed_bytes;
	TRY(record_reader_parse(reader, stream, &cursor, SIZE_MAX));
	block->parsed_bytes = cursor.offset;
	return nullptr;
}

/*
 * Decompresses `record` and parses its content. All compressed records of `stream` form one zstd
 * stream, so an inner record may span two of them.
 */
static struct error *decompress_record(struct record_reader *reader, struct record_stream *stream,
				       struct perf_record record)
{
	struct cursor *body = &record.body;
	struct cursor compressed = cursor_read_slice(
		body, record.type == RECORD_COMPRESSED2 ? cursor_read_u64(body) : body->size);
	ZSTD_inBuffer input = { .src = compressed.data, .size = compressed.size };

	if (stream->is_decompressed)
		return error_create(
			"a compressed record is corrupt: it contains another compressed record");
	if (compressed.has_failed)
		return error_create(
			"a compressed record is corrupt: its data size exceeds the record size");
	if (!stream->zstd) {
		stream->zstd = check_allocation(ZSTD_createDCtx());
		stream->decompressed = xcalloc(1, sizeof(*stream));
		stream->decompressed->is_decompressed = true;
	}
	reader->compressed_bytes += input.size;
	for (bool has_more_output = true; has_more_output && !reader->limit_error;) {
		struct record_block *block = &stream->decompressed->block;

		reserve_record_space(reader, stream->decompressed);
		ZSTD_outBuffer output = { .dst = block->bytes,
					  .size = BLOCK_SIZE,
					  .pos = block->size };
		size_t status = ZSTD_decompressStream(stream->zstd, &output, &input);

		if (ZSTD_isError(status))
			return error_create("a compressed record is corrupt: %s",
					    ZSTD_getErrorName(status));
		reader->decompressed_bytes += output.pos - block->size;
		check_compression_ratio(reader);
		block->size = output.pos;
		has_more_output = input.pos < input.size || output.pos == output.size;
		TRY(parse_block(reader, stream->decompressed));
	}
	return nullptr;
}

/* Processes one of perf's own records. */
static struct error *process_user_record(struct record_reader *reader, struct record_stream *stream,
					 struct perf_record record)
{
	switch (record.type) {
	case RECORD_FINISHED_ROUND:
		/*
		 * perf has drained every ring buffer once more, so no later record is older than
		 * the newest one of the previous round.
		 */
		if (!reader->header->is_directory)
			deliver_until(reader, reader->previous_round_timestamp_ns);
		reader->previous_round_timestamp_ns = reader->max_timestamp_ns;
		return nullptr;
	case RECORD_TRACING_DATA:
	case RECORD_AUXTRACE:
		stream->payload_is_tracing_data = record.type == RECORD_TRACING_DATA;
		stream->remaining_payload_bytes = stream->payload_is_tracing_data
							  ? cursor_read_u32(&record.body)
							  : cursor_read_u64(&record.body);
		return nullptr;
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		return decompress_record(reader, stream, record);
	default:
		return perf_data_header_read_record(reader->header, record);
	}
}

/*
 * Returns the timestamp by which `record` is sorted, or 0 to deliver it at once: either perf
 * synthesized it, or the side-band records have no timestamps.
 */
static uint64_t get_ordering_timestamp(const struct record_reader *reader,
				       const struct perf_record *record)
{
	if (!reader->handler.in_time_order)
		return 0;

	const struct event_attr *attr = perf_data_header_find_attr(reader->header, record);
	if (!attr || !event_attr_has_flag(attr, ATTR_SAMPLE_ID_ALL))
		return 0;

	uint64_t timestamp_ns = perf_record_get_timestamp(attr, record);
	return timestamp_ns == UINT64_MAX ? 0 : timestamp_ns;
}

static struct error *process_record(struct record_reader *reader, struct record_stream *stream,
				    const void *bytes)
{
	struct perf_record record = perf_record_from_header(bytes, reader->header->needs_byte_swap);
	uint64_t timestamp_ns =
		record.type < RECORD_ATTR ? get_ordering_timestamp(reader, &record) : 0;

	if (!timestamp_ns) {
		deliver_record(reader, bytes);
		return record.type < RECORD_ATTR ? nullptr
						 : process_user_record(reader, stream, record);
	}
	ordered_events_add(&reader->ordered_events, timestamp_ns, bytes);
	stream->block.max_timestamp_ns = MAX(stream->block.max_timestamp_ns, timestamp_ns);
	reader->max_timestamp_ns = MAX(reader->max_timestamp_ns, timestamp_ns);
	account_resident_bytes(reader, record.body.size);
	return nullptr;
}

static void consume_payload(struct record_reader *reader, struct record_stream *stream,
			    struct cursor *cursor)
{
	size_t size = MIN(stream->remaining_payload_bytes, cursor_get_remaining(cursor));
	const void *bytes = cursor_read_bytes(cursor, size);
	byte_vec *tracing_data = &reader->header->tracing_data;

	if (stream->payload_is_tracing_data && tracing_data->count + size <= MAX_TRACING_DATA_SIZE)
		vec_append(tracing_data, bytes, size);
	stream->remaining_payload_bytes -= size;
	stream->file_offset += size;
}

struct error *record_reader_parse(struct record_reader *reader, struct record_stream *stream,
				  struct cursor *cursor, size_t max_size)
{
	for (size_t start_offset = cursor->offset; cursor->offset - start_offset < max_size;) {
		if (unlikely(stream->remaining_payload_bytes))
			consume_payload(reader, stream, cursor);
		if (cursor_get_remaining(cursor) < RECORD_HEADER_SIZE)
			break;

		size_t size = perf_record_get_size(cursor->data + cursor->offset,
						   cursor->needs_byte_swap);
		if (size < RECORD_HEADER_SIZE)
			return error_create("the record at byte %" PRIu64
					    "%s is corrupt: its size is %zu, expected at least %zu",
					    stream->file_offset,
					    stream->is_decompressed ? " of the decompressed data"
								    : "",
					    size, RECORD_HEADER_SIZE);
		if (size > cursor_get_remaining(cursor))
			break;
		if (unlikely(reader->limit_error))
			return error_create("%s", reader->limit_error->message);
		stream->file_offset += size;
		reader->record_count++;
		if (!stream->is_decompressed)
			reader->stored_bytes += size;
		TRY(process_record(reader, stream, cursor_read_bytes(cursor, size)));
	}
	return nullptr;
}

struct error *record_stream_check_end(const struct record_stream *stream, size_t unparsed_size)
{
	if (unparsed_size == 0 && stream->remaining_payload_bytes == 0)
		return nullptr;
	return error_create("the data is truncated within a record, at byte %" PRIu64,
			    stream->file_offset + unparsed_size);
}

/* Reads like read(), but returns the bytes of `source->head` first. */
static ssize_t read_source(struct perf_data_source *source, void *buffer, size_t capacity)
{
	size_t size = MIN(source->head_size, capacity);

	if (size == 0)
		return TEMP_FAILURE_RETRY(read(source->fd, buffer, capacity));
	memcpy(buffer, source->head, size);
	source->head = (const char *)source->head + size;
	source->head_size -= size;
	return size;
}

struct error *record_reader_read_pipe(struct record_reader *reader, struct record_stream *stream,
				      struct perf_data_source source)
{
	struct record_block *block = &stream->block;

	for (;;) {
		reserve_record_space(reader, stream);

		ssize_t read_size =
			read_source(&source, block->bytes + block->size, BLOCK_SIZE - block->size);
		if (read_size < 0)
			return error_from_errno(errno, "cannot read");
		if (read_size == 0)
			return record_stream_check_end(stream, block->size - block->parsed_bytes);
		block->size += read_size;
		TRY(parse_block(reader, stream));
	}
}

void record_reader_flush(struct record_reader *reader)
{
	deliver_until(reader, UINT64_MAX);
	notify_before_release(reader);
}

void record_reader_free(struct record_reader *reader)
{
	ordered_events_free(&reader->ordered_events);
	vec_free(&reader->blocks);
	vec_foreach(file, &reader->mapped_files)
		file_unmap(file);
	vec_free(&reader->mapped_files);
}

void record_stream_free(struct record_stream *stream)
{
	if (stream->decompressed)
		record_stream_free(stream->decompressed);
	free(stream->decompressed);
	free(stream->block.bytes);
	ZSTD_freeDCtx(stream->zstd);
}
