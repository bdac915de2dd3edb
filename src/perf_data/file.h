/* Reads perf.data in file, pipe or directory format, of any perf version and byte order. */
#pragma once

#include "base/error.h"
#include "base/string_table.h"
#include "base/vec.h"
#include "perf/decode.h"

struct perf_data_event {
	struct event_attr attr; /* `attr.event_index` is the index of this event */
	const char *name;	/* or nullptr */
};

struct perf_data_build_id {
	const char *path;
	struct build_id id;
	bool is_kernel;
};

/* The metadata of a recording. In pipe mode, it is filled in as perf's own records arrive. */
struct perf_data_header {
	bool needs_byte_swap;
	VEC(struct perf_data_event) events;
	struct map event_index_by_id; /* for map_get_id() */
	VEC(struct perf_data_build_id) build_ids;
	const char *arch, *host, *kernel_release, *version, *command; /* or nullptr */
	/* One instant on CLOCK_REALTIME and on the clock of the samples, or 0 if unknown. */
	uint64_t reference_realtime_ns, reference_timestamp_ns;
	byte_vec tracing_data; /* the tracepoint formats, in trace-cmd's layout */
	/* Whether the records are in files named data.N, as with `perf record --threads`. */
	bool is_directory;
	uint64_t unknown_feature_count;
	struct string_table strings;
};

struct perf_data_record {
	struct perf_record record;
	/* nullptr for perf's own records, and for a sample with an unknown event id. */
	const struct event_attr *attr;
};

struct perf_data_source {
	int fd;		  /* a file, a directory or a pipe */
	const void *head; /* the bytes that were already read from `fd` */
	size_t head_size;
	uint64_t compressed_size; /* if `fd` is the content of a compressed file, and otherwise 0 */
};

bool perf_data_has_magic(const void *head, size_t size);
/* Returns whether `directory_fd` has the main file of a `perf record --threads` recording. */
bool perf_data_is_recording_directory(int directory_fd);

struct perf_data_handler {
	/* Receives each record, including those inside compressed records. */
	void (*handle_record)(void *context, const struct perf_data_record *record);
	/* Runs before the memory of records that were delivered is released. May be nullptr. */
	void (*release_records)(void *context);
	/* Returns the number of stack nodes built so far, which is limited. May be nullptr. */
	size_t (*count_stack_nodes)(void *context);
	void *context;
	bool in_time_order; /* false for file order */
};

/*
 * Fills `header`, which must be zeroed, and passes the records of `source` to `handler`. If the
 * data is truncated or corrupt, delivers the readable records, succeeds, and stores the cause in
 * `*ret_warning`, which the caller frees.
 */
[[nodiscard]] struct error *perf_data_read(struct perf_data_source source,
					   struct perf_data_header *header,
					   struct perf_data_handler handler,
					   struct error **ret_warning);
void perf_data_header_free(struct perf_data_header *header);
