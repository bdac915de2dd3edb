/* Imports perf.data, which holds raw addresses and stack copies instead of symbols. */
#pragma once

#include "base/error.h"
#include "perf_data/file.h"
#include "profile/profile.h"
#include "symbolize/resolver.h"

/* Receives the data of a perf.data sample that a profile omits, such as tracepoint fields. */
struct row_observer {
	/* Is called right after `event` added the last row. The importer does not sort the rows. */
	void (*observe)(void *context, const struct perf_data_header *header,
			const struct session_event *event);
	void *context;
};

/* Each path may be nullptr. */
struct import_options {
	/* The root directory under which binaries are searched for. */
	const char *symfs;
	/* A root directory that is searched first, by build id only. */
	const char *archive;
	/* The symbol list of the recorded kernel. */
	const char *kallsyms;
	/* Comma-separated directories that are searched by base name. */
	const char *image_path;
	enum resolve_detail detail;
	/* Makes each deferred callchain a row of weight 0 instead of joining it to its samples. */
	bool separate_deferred_callchains;
	/* Skips unwinding, for a report that shows no callers. */
	bool leaves_only;
	struct row_observer observer; /* may be zeroed */
};

/*
 * Fills the new `profile`. If the input is corrupt in part, it sets `*ret_warning`; the caller
 * frees it.
 */
[[nodiscard]] struct error *perf_data_import(struct perf_data_source source,
					     const struct import_options *options,
					     struct profile *profile, struct error **ret_warning);
