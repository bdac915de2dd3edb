/*
 * Display symbols. A display symbol is what a report shows as one function: all functions with one
 * demangled name and one image path, in any build of that image.
 */
#pragma once

#include "profile/profile.h"
#include "symbolize/demangle.h"

/* The symbol of a sample that has no frames. */
constexpr uint32_t SYMBOL_NO_FRAMES = 0;

struct display_symbol {
	/* The name is not escaped. */
	const char *name;
	uint32_t image;
};

struct display_symbol_table {
	VEC(struct display_symbol) entries;
	u32_vec symbol_by_function;
	/* The "[truncated: REASON]" symbol of each root, or NO_ID if its stacks are not truncated.
	 */
	uint32_t symbol_by_root[STACK_ROOT_COUNT];
	struct string_table strings;
};

struct display_symbol_table display_symbol_table_create(const struct profile *profile,
							enum demangle_style style);
void display_symbol_table_free(struct display_symbol_table *symbols);
#define AUTO_DISPLAY_SYMBOL_TABLE AUTO(display_symbol_table_free)

/* Returns the symbol of the innermost frame of `stack`, or SYMBOL_NO_FRAMES if it is a root. */
static inline uint32_t display_symbol_table_get_leaf(const struct display_symbol_table *symbols,
						     const struct profile *profile, uint32_t stack)
{
	if (stack_is_root(stack))
		return SYMBOL_NO_FRAMES;

	size_t frame_count;
	const struct source_frame *frames = profile_symbols_get_frames(
		profile->symbols, profile->nodes.items[stack].location, &frame_count);
	return symbols->symbol_by_function.items[frames->function];
}
