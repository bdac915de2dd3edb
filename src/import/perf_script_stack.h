/* Builds stacks from the frame lines of `perf script`. Each distinct line is parsed once. */
#pragma once

#include "base/map.h"
#include "import/perf_script_line.h"
#include "profile/profile.h"

struct perf_script_cached_frame {
	struct perf_script_frame frame;
	/*
	 * The frame's location if it has no source line and no inlined callee, or NO_ID if unused.
	 */
	uint32_t location;
	bool is_valid;
};

struct perf_script_callchain_entry {
	uint32_t frame_id;  /* in `frame_lines` */
	uint32_t source_id; /* in `strings`, or 0 if the frame has no source line */
};

/* Initialize `profile` and `has_paths`, and zero the other members. */
struct perf_script_stack {
	struct profile *profile;
	bool has_paths; /* whether perf printed the dso field */
	/* The frames of the current sample, leaf first. */
	VEC(struct perf_script_callchain_entry) callchain;
	struct string_table frame_lines, strings;
	/* Indexed by the id in `frame_lines` minus one. */
	VEC(struct perf_script_cached_frame) frames;
	/* Interns the bytes of each run of callchain entries that forms one location. */
	struct string_table inline_groups;
	u32_vec location_by_inline_group;
	struct map image_by_path_id;
};

/* Appends a frame to the callchain. Returns false if `line` is not a frame. */
bool perf_script_stack_add_frame(struct perf_script_stack *stack, struct string_view line);

/* Sets the source position of the last frame. Returns false if `line` is not a source line. */
bool perf_script_stack_add_source(struct perf_script_stack *stack, struct string_view line);

/* Interns the callchain below `root`, empties the callchain, and returns the stack's id. */
uint32_t perf_script_stack_finish(struct perf_script_stack *stack, enum stack_termination root);
void perf_script_stack_free(struct perf_script_stack *stack);
