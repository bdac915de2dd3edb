/* Splits perf.data into records, decompresses them, and sorts them by timestamp. */
#pragma once

#include <zstd.h>

#include "base/file.h"
#include "perf/ordered_events.h"
#include "perf_data/file.h"

/* A buffer of records. It is freed once none of them is queued in `ordered_events`. */
struct record_block {
	uint8_t *bytes;
	size_t size, parsed_bytes;
	uint64_t max_timestamp_ns;
};

/* The parser state for one sequence of records. */
struct record_stream {
	uint64_t file_offset; /* for error messages */
	/* The unread part of the payload that follows some records and that their size excludes. */
	uint64_t remaining_payload_bytes;
	bool payload_is_tracing_data;
	struct record_block block; /* the block being filled; unused for a mapped file */
	ZSTD_DCtx *zstd;
	struct record_stream *decompressed; /* the content of the compressed records */
	bool is_decompressed;
};

struct record_reader {
	struct perf_data_header *header;
	struct perf_data_handler handler;
	struct ordered_events ordered_events;
	uint64_t max_timestamp_ns, previous_round_timestamp_ns;
	VEC(struct record_block) blocks; /* the full blocks */
	size_t buffered_bytes;		 /* the total size of `blocks` */
	VEC(struct mapped_file) mapped_files;
	size_t resident_bytes; /* read from `mapped_files` since their pages were dropped */
	uint64_t compressed_bytes, decompressed_bytes; /* of the compressed records */
	/* The number of records so far, and the size of those that are not inside another record.
	 */
	uint64_t record_count, stored_bytes;
	uint64_t compressed_file_size; /* the size of the files before decompression, or 0 */
	/* Is set once the input exceeds a limit. No record is delivered after that. */
	struct error *limit_error;
};

/*
 * Parses the complete records at `cursor`, and stops after about `max_size` bytes. The data must
 * stay valid until record_reader_flush().
 */
[[nodiscard]] struct error *record_reader_parse(struct record_reader *reader,
						struct record_stream *stream, struct cursor *cursor,
						size_t max_size);

/* Parses the records of the pipe `source` until end of file. */
[[nodiscard]] struct error *record_reader_read_pipe(struct record_reader *reader,
						    struct record_stream *stream,
						    struct perf_data_source source);

/* Delivers the records that are still queued. */
void record_reader_flush(struct record_reader *reader);
void record_reader_free(struct record_reader *reader);

/* Fails if `stream`, whose input has ended with `unparsed_size` bytes left, ends in a record. */
[[nodiscard]] struct error *record_stream_check_end(const struct record_stream *stream,
						    size_t unparsed_size);
/* Frees `stream`. Call record_reader_flush() first, because queued records point into it. */
void record_stream_free(struct record_stream *stream);
