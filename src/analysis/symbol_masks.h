/* Tests every stack for up to eight sets of symbols, in one pass over the stack forest. */
#pragma once

#include "analysis/display_symbols.h"

/*
 * Returns, for each stack of `profile`, the bitwise OR of `mask_by_symbol` over all its frames,
 * including inlined ones. The mask of a root is 0. The caller frees the array.
 */
uint8_t *symbol_masks_compute_by_stack(const struct profile *profile,
				       const struct display_symbol_table *symbols,
				       const uint8_t *mask_by_symbol);
