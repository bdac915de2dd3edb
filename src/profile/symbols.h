/*
 * The functions of a profile, and the source frames of each location. During a recording or an
 * import, the output thread uses this object while another thread uses the rest of the profile.
 */
#pragma once

#include "base/string_table.h"
#include "profile/kinds.h"

struct function {
	uint64_t start, size, bias; /* as in `struct symbol_info` */
	/* The string id of the mangled name. It is 0 unless `status` is NAMED or INLINED. */
	uint32_t name;
	uint32_t image;
	enum symbol_status status;
};

/* One function of a location's inline chain, with the source position in that function. */
struct source_frame {
	uint32_t function;
	uint32_t file, line; /* 0 if unknown */
};

/* A range of `profile_symbols.frames`. */
struct frame_span {
	uint32_t first_index, count;
};

struct profile_symbols {
	struct string_table strings;
	VEC(struct function) functions;
	struct intern_index function_index;
	VEC(struct source_frame) frames;
	/* Indexed by location id. Every location of a loaded profile has at least one frame. */
	VEC(struct frame_span) spans;
};

/* Returns the id of the function that equals `function`, and adds one if there is none. */
uint32_t profile_symbols_intern_function(struct profile_symbols *symbols,
					 const struct function *function);

/* Replaces the frames of `location` with `frame_count` new ones, which the caller fills. */
struct source_frame *profile_symbols_add_frames(struct profile_symbols *symbols, uint32_t location,
						size_t frame_count);

/* Replaces the frames of `location` with a copy of `frames`, innermost inlined call first. */
void profile_symbols_set_frames(struct profile_symbols *symbols, uint32_t location,
				const struct source_frame *frames, size_t frame_count);

/* Reduces the frames of every location to its containing function. */
void profile_symbols_remove_inlined(struct profile_symbols *symbols);

void profile_symbols_free(struct profile_symbols *symbols);

/* Returns the frames of `location`, innermost inlined call first. */
static inline const struct source_frame *
profile_symbols_get_frames(const struct profile_symbols *symbols, uint32_t location,
			   size_t *ret_count)
{
	struct frame_span span = symbols->spans.items[location];

	*ret_count = span.count;
	return &symbols->frames.items[span.first_index];
}

/* Returns the non-inlined function that contains `location`. */
static inline const struct function *
profile_symbols_get_containing_function(const struct profile_symbols *symbols, uint32_t location)
{
	size_t frame_count;
	const struct source_frame *frames =
		profile_symbols_get_frames(symbols, location, &frame_count);

	return &symbols->functions.items[frames[frame_count - 1].function];
}
