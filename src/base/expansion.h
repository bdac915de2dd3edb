/* The limit on what a small file may expand to in memory, which all readers share. */
#pragma once

#include "base/error.h"

/*
 * Returns how many samples and stack nodes a file of `stored_size` bytes may hold. Real ones differ
 * in their timestamps and addresses, so no compressor stores them in less than a bit each.
 */
static inline uint64_t expansion_get_max_item_count(uint64_t stored_size)
{
	return MAX(BIT(22), 8 * stored_size);
}

/* Fails if `item_count` exceeds expansion_get_max_item_count(). */
[[nodiscard]] static inline struct error *expansion_check_item_count(uint64_t item_count,
								     uint64_t stored_size)
{
	if (likely(item_count <= expansion_get_max_item_count(stored_size)))
		return nullptr;
	return error_create("the compressed data expands past the limit of 2^22 samples and stack "
			    "frames, or 8 for each compressed byte");
}
