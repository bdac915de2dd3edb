/*
 * The options and the JSON output that the call graph and the call tree share. Neither view prints
 * a heading or the quality summary.
 */
#pragma once

#include "analysis/display_symbols.h"
#include "analysis/stack_weights.h"
#include "base/json.h"

/* Zeroed options print every row, as text. */
struct graph_options {
	/* The minimum inclusive fraction of `total_weights` that a row needs. */
	double threshold;
	/* The maximum number of blocks or rows, or 0 for no limit. */
	size_t limit;
	/* A flag for each display symbol, or nullptr to select all of them. */
	const bool *is_symbol_visible;
	/* The denominator of percentages, or nullptr for the samples that are printed. */
	const struct stack_weights *total_weights;
	/* Whether the percentages of callers and callees also refer to `total_weights`. */
	bool global_percent;
	/* Whether the tree starts at the leaves and descends to their callers. */
	bool inverted;
	bool long_filenames, json;
};

struct graph {
	const struct profile *profile;
	const struct display_symbol_table *symbols;
	/* Here `limit` and `total_weights` are never 0. */
	struct graph_options options;
};

struct graph graph_create(const struct profile *profile, const struct stack_weights *weights,
			  const struct display_symbol_table *symbols,
			  const struct graph_options *options);
const char *graph_get_image_name(const struct graph *graph, uint32_t symbol);

/* Begins a document for `out` with the event's name and sample count. */
[[nodiscard]] struct json_writer report_begin_json(FILE *out, const struct profile *profile,
						   const struct stack_weights *weights);
/* Writes the names of `symbol` and of its image as members. */
void graph_write_json_symbol(const struct graph *graph, struct json_writer *json, uint32_t symbol);
/* Writes the members NAME, NAME_share and NAME_ci, where NAME is `name`. */
void graph_write_json_totals(const struct graph *graph, struct json_writer *json, const char *name,
			     struct sample_totals totals);
/* Writes `interval` as the array [low, high]. */
void report_write_json_interval(struct json_writer *json, const char *key,
				struct confidence_interval interval);
