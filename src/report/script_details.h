/* The perf.data sample fields that `sonde script` prints and a profile does not store. */
#pragma once

#include "import/importer.h"

struct row_detail {
	uint64_t ip, cookie;
	/*
	 * Ids of escaped strings in `texts`. Until script_details_finish() runs, `trace` is an id
	 * in `records`.
	 */
	uint32_t trace, addr, branches;
	bool has_cookie;
	bool is_deferred_callchain;
	bool is_tracepoint;
};

struct script_details {
	/* The mask of `enum script_field` values to collect. */
	uint32_t fields;
	/* One entry for each sample row. It is empty unless the input is perf.data. */
	VEC(struct row_detail) rows;
	struct string_table texts;
	/* The raw tracepoint records. */
	struct string_table records;
	byte_vec tracing_data;
	byte_vec scratch;
};

struct row_observer script_details_get_observer(struct script_details *details);
/*
 * Formats the tracepoint records. It forks, so call it after the import, when no other thread runs.
 */
void script_details_finish(struct script_details *details);
void script_details_free(struct script_details *details);
