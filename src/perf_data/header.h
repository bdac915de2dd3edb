/* Parses the metadata of perf.data, from a file's header or from the records of a pipe. */
#pragma once

#include "perf_data/file.h"

/* The types of perf's own records, which the kernel never writes. */
constexpr uint32_t RECORD_ATTR = 64;
constexpr uint32_t RECORD_TRACING_DATA = 66;
constexpr uint32_t RECORD_BUILD_ID = 67;
constexpr uint32_t RECORD_FINISHED_ROUND = 68;
constexpr uint32_t RECORD_AUXTRACE = 71;
constexpr uint32_t RECORD_EVENT_UPDATE = 78;
constexpr uint32_t RECORD_FEATURE = 80;
constexpr uint32_t RECORD_COMPRESSED = 81;
constexpr uint32_t RECORD_COMPRESSED2 = 83;
constexpr uint32_t RECORD_USER_LAST = 86;

enum perf_data_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOST,
	FEATURE_KERNEL,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES,
	FEATURE_DIRECTORY_FORMAT = 24,
	FEATURE_CLOCK = 29,
	FEATURE_LAST = 36,
	FEATURE_BITS = 256,
};

/* "PERFILE2" as a little-endian number. */
constexpr uint64_t PERF_DATA_MAGIC = 0x32454c4946524550;
constexpr uint64_t MISC_BUILD_ID_HAS_SIZE = BIT(15);
constexpr size_t PIPE_HEADER_SIZE = 16;

/*
 * Parses the header, events and features of `file` into `header`, and stores its data section in
 * `*ret_records`. An error that leaves the records readable is stored in `*ret_warning`.
 */
[[nodiscard]] struct error *perf_data_header_read_file(struct perf_data_header *header,
						       struct cursor file,
						       struct cursor *ret_records,
						       struct error **ret_warning);

/* Updates `header` from `record`, which is one of perf's own records. */
[[nodiscard]] struct error *perf_data_header_read_record(struct perf_data_header *header,
							 struct perf_record record);

/* Returns the attr of the event that wrote the kernel record `record`, or nullptr. */
const struct event_attr *perf_data_header_find_attr(const struct perf_data_header *header,
						    const struct perf_record *record);
