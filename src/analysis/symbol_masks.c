/* Propagates symbol masks from each stack node to its descendants. */
#include "analysis/symbol_masks.h"

uint8_t *symbol_masks_compute_by_stack(const struct profile *profile,
				       const struct display_symbol_table *symbols,
				       const uint8_t *mask_by_symbol)
{
	const uint32_t *symbol_by_function = symbols->symbol_by_function.items;
	AUTO_FREE uint8_t *mask_by_location = xcalloc(profile->locations.count, sizeof(uint8_t));
	uint8_t *mask_by_stack = xcalloc(profile->nodes.count, sizeof(uint8_t));

	for (size_t location = 0; location < profile->locations.count; location++) {
		size_t frame_count;
		const struct source_frame *frames =
			profile_symbols_get_frames(profile->symbols, location, &frame_count);

		for (size_t index = 0; index < frame_count; index++)
			mask_by_location[location] |=
				mask_by_symbol[symbol_by_function[frames[index].function]];
	}
	/* A parent's id is lower than its child's, so its mask is already complete. */
	for (size_t stack = STACK_ROOT_COUNT; stack < profile->nodes.count; stack++) {
		struct stack_node node = profile->nodes.items[stack];

		mask_by_stack[stack] = mask_by_stack[node.parent] | mask_by_location[node.location];
	}
	return mask_by_stack;
}
