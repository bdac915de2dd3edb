/* Builds the web viewer: one HTML file that contains a profile and the code that displays it.
 * web/src/model/decode.js reads the embedded data. */
#pragma once

#include "analysis/profile_quality.h"
#include "analysis/run_set.h"
#include "base/map.h"
#include "base/string.h"
#include "export/exporter.h"

/* The page receives the names of these enums' values, so it does not depend on their numbers. */
enum viewer_symbol_kind : uint8_t {
	VIEWER_SYMBOL_NATIVE,
	VIEWER_SYMBOL_KERNEL,
	VIEWER_SYMBOL_JIT,
	VIEWER_SYMBOL_TRUNCATION,
	VIEWER_SYMBOL_KIND_COUNT,
};

enum viewer_time_kind : uint8_t {
	VIEWER_TIME_ON_CPU,
	VIEWER_TIME_BLOCKED,
	VIEWER_TIME_RUNNABLE,
	VIEWER_TIME_KIND_COUNT,
};

/* The columns of three tables: symbols, call tree nodes and sample rows. A frame is twice a symbol
 * index, plus one if the call was inlined. */
enum viewer_column : uint8_t {
	VIEWER_COLUMN_SYMBOL_IMAGE,
	VIEWER_COLUMN_SYMBOL_KIND,
	VIEWER_COLUMN_NODE_PARENT,
	VIEWER_COLUMN_NODE_FRAME,
	VIEWER_COLUMN_ROW_NODE,
	VIEWER_COLUMN_ROW_THREAD,
	VIEWER_COLUMN_ROW_LINE,
	VIEWER_COLUMN_ROW_TIME_KIND,
	VIEWER_COLUMN_ROW_SIDE,
	VIEWER_COLUMN_ROW_TIME_STEP,
	VIEWER_COLUMN_ROW_SAMPLE_COUNT,
	VIEWER_COLUMN_ROW_WEIGHT,
	VIEWER_COLUMN_COUNT,
};

/* Timestamps are quantized to this many steps from the start to the end of the recording. */
constexpr uint32_t VIEWER_TIME_STEP_COUNT = 65536;

/* A hot source line. */
struct viewer_line {
	uint32_t symbol;
	const char *label, *text;
};

/* A function with a significant change in a diff. */
struct viewer_change {
	uint32_t symbol;
	bool has_increased;
	const char *text;
};

/* An interval with lost samples, in fractions of the recording's duration. */
struct viewer_loss {
	double start, end;
};

/* The description of one recording. In a diff, the last profile determines it. */
struct viewer_recording {
	const char *title, *event_name;
	bool is_time_event;
	uint64_t start_timestamp_ns, duration_ns;
	VEC(struct viewer_loss) losses;
	enum quality_level quality_level;
	const char *quality_summary;
};

struct viewer {
	/* A diff identifies a function by its name alone, without its image. */
	bool is_diff;
	bool includes_source;
	/* Where to search for the binaries that verify source lines. */
	struct binary_paths binaries;
	/* Owns the strings of the six members that follow. */
	struct arena strings;
	string_ref_vec names, images, threads;
	VEC(struct viewer_line) lines;
	VEC(struct viewer_change) changes;
	struct viewer_recording recording;
	struct string_table symbol_keys, image_keys;
	struct map node_by_parent_and_frame;
	/* A float column contains the bit patterns of its values. */
	u32_vec columns[VIEWER_COLUMN_COUNT];
	byte_vec quality_text;
};

/* Initializes an empty `page`. With `includes_source`, it embeds the text of hot source lines. */
void viewer_init(struct viewer *page, bool is_diff, bool includes_source);
void viewer_free(struct viewer *page);

/* Adds the samples of `profile` that `weights` selects, with each weight multiplied by `scale`.
 * A diff uses `scale` to average the runs of one side. `page` keeps no reference to `profile`. */
void viewer_add_profile(struct viewer *page, const struct profile *profile,
			const struct stack_weights *weights, bool is_before, double scale);

/* Marks the functions for which `diff` reports a significant change. */
void viewer_mark_changes(struct viewer *page, const struct run_set *set, const struct diff *diff);

/* Writes `page` to `out` as an HTML document. */
void viewer_write(struct viewer *page, FILE *out);

export_fn export_write_html;
