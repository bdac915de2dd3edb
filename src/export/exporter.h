/*
 * The interface of the exporters, each of which writes one event of a profile in a foreign format.
 */
#pragma once

#include <stdio.h>

#include "analysis/stack_weights.h"
#include "base/error.h"
#include "image/binary_table.h"

enum export_weight { EXPORT_WEIGHT_SAMPLES, EXPORT_WEIGHT_TIME };

struct export_request {
	/* The caller has applied redact_profile() to it. */
	const struct profile *profile;
	/* The samples of the selected event. */
	const struct stack_weights *weights;
	enum export_weight weight;
	/*
	 * For formats that describe one image: its path or base name, or nullptr for the main
	 * program.
	 */
	const char *image;
	struct binary_paths binaries;
	/* Whether to omit source code from the HTML page. */
	bool no_source;
	/*
	 * Whether to omit pid and tid labels, for each of which a server would create a time
	 * series.
	 */
	bool no_thread_ids;
};

/* Returns the sample count or the weight of `totals`, whichever `request` selects. */
static inline uint64_t export_get_value(const struct export_request *request,
					struct sample_totals totals)
{
	return request->weight == EXPORT_WEIGHT_TIME ? totals.weight : totals.sample_count;
}

static inline const struct profile_event *export_get_event(const struct export_request *request)
{
	return &request->profile->events.items[request->weights->event];
}

/* Writes `request` to `out`. The caller checks `out` for write errors. */
typedef struct error *export_fn(const struct export_request *request, FILE *out);

/* docs/export.md describes these formats. */
export_fn export_write_callgrind;
export_fn export_write_firefox;
export_fn export_write_folded;
export_fn export_write_gmon;
export_fn export_write_perf_data;
export_fn export_write_pprof;
export_fn export_write_speedscope;
export_fn export_write_svg;
