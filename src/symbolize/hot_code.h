/* Selects the hot functions whose machine code is stored in a .sonde file. */
#pragma once

#include <assert.h>

#include "image/binary_table.h"
#include "image/image.h"
#include "profile/profile.h"

/*
 * Adds `sample_count` to the count of the leaf location of `stack_id`, unless the stack is empty.
 * `sample_count_by_location` must have an element for each location of `profile`.
 */
static inline void hot_code_count_leaf_samples(u64_vec *sample_count_by_location,
					       const struct profile *profile, uint32_t stack_id,
					       uint64_t sample_count)
{
	if (stack_is_root(stack_id))
		return;

	uint32_t location_id = profile->nodes.items[stack_id].location;

	assert(location_id < sample_count_by_location->count);
	sample_count_by_location->items[location_id] += sample_count;
}

/* Grows `sample_count_by_location`, and counts each of `profile->samples` at its leaf location. */
void hot_code_count_samples(u64_vec *sample_count_by_location, const struct profile *profile);

/*
 * Appends to `snapshots` the code of the hottest functions that fit in the size budget. `images` is
 * indexed by image id, and its elements may be nullptr.
 */
void hot_code_collect_snapshots(code_snapshot_vec *snapshots,
				const u64_vec *sample_count_by_location,
				const struct profile_symbols *symbols,
				const struct image *const *images);

/* Adds the snapshots that a recorder would have stored to the loaded `profile`. */
void hot_code_store_in_profile(struct profile *profile, struct binary_paths paths);
