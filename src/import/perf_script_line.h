/* Parses the sample headers and frame lines of `perf script`, for any selection of fields. */
#pragma once

#include "base/string_view.h"

/* COMM [PID/]TID [CPU] TIME: PERIOD EVENT: REMAINDER. A missing string is empty. */
struct perf_script_header {
	struct string_view comm, event, remainder;
	uint32_t pid, tid, cpu;	       /* NO_ID if missing */
	uint64_t timestamp_ns, period; /* 0 if missing */
	bool has_timestamp;
};

/* ADDRESS SYMBOL+0xOFFSET (PATH) */
struct perf_script_frame {
	uint64_t address, symbol_offset;
	struct string_view symbol, path;
};

/* The kernel truncates a command name to this many bytes. */
constexpr size_t PERF_SCRIPT_MAX_COMM_LENGTH = 15;

/* Returns true only for an unambiguous header: one with a timestamp, or a thread and an event. */
bool perf_script_parse_header(struct string_view line, struct perf_script_header *ret);

/* Parses an ambiguous `line` that must be a header because frames follow it. */
void perf_script_parse_bare_header(struct string_view line, struct perf_script_header *ret);

/*
 * Parses a sample that has neither a timestamp nor a callchain. Returns false unless its command
 * name or its address is aligned as perf aligns them.
 */
bool perf_script_parse_aligned_sample(struct string_view line, struct perf_script_header *ret);

/* Returns the frame in the header `line` of a sample without a callchain, or an empty view. */
struct string_view perf_script_find_frame(struct string_view line,
					  const struct perf_script_header *header);

/*
 * Returns false if `line` does not start with a hexadecimal address. Unless `may_have_path`, final
 * parentheses belong to the symbol.
 */
bool perf_script_parse_frame(struct string_view line, bool may_have_path,
			     struct perf_script_frame *ret);
