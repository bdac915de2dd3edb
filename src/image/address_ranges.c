/* Searches overlapping ranges: a binary search by start, then a traversal of enclosing ranges. */
#include "image/address_ranges.h"

/* Follows `enclosing_index` from `index` to the first range that ends after `address`. */
static uint32_t find_enclosing_index(const address_range_vec *ranges, uint32_t index,
				     uint64_t address)
{
	while (index != NO_ID && ranges->items[index].end <= address)
		index = ranges->items[index].enclosing_index;
	return index;
}

static const struct address_range *find_enclosing_range(const address_range_vec *ranges,
							uint32_t index, uint64_t address)
{
	index = find_enclosing_index(ranges, index, address);
	return index == NO_ID ? nullptr : &ranges->items[index];
}

static size_t count_ranges_up_to(const address_range_vec *ranges, uint64_t address)
{
	return vec_find_upper_bound(ranges, start, address);
}

void address_ranges_sort(address_range_vec *ranges)
{
	if (!ranges->count)
		return;

	AUTO_FREE struct address_range *unsorted = ranges->items;
	AUTO_FREE struct u64_pair *order = xreallocarray(nullptr, ranges->count, sizeof(*order));

	for (size_t i = 0; i < ranges->count; i++)
		order[i] = (struct u64_pair){ .key = unsorted[i].start, .value = i };
	u64_pairs_sort(order, ranges->count);

	ranges->items = xreallocarray(nullptr, ranges->count, sizeof(*ranges->items));
	ranges->capacity = ranges->count;
	for (size_t i = 0; i < ranges->count; i++) {
		struct address_range *range = &ranges->items[i];
		uint32_t previous_index = i ? i - 1 : NO_ID;

		*range = unsorted[order[i].value];
		range->enclosing_index = find_enclosing_index(ranges, previous_index, range->start);
	}
}

const struct address_range *address_ranges_find_innermost(const address_range_vec *ranges,
							  uint64_t address)
{
	size_t upper_bound = count_ranges_up_to(ranges, address);

	return upper_bound ? find_enclosing_range(ranges, upper_bound - 1, address) : nullptr;
}

const struct address_range *address_ranges_find_highest_id(const address_range_vec *ranges,
							   uint64_t address)
{
	const struct address_range *highest = address_ranges_find_innermost(ranges, address);

	for (const struct address_range *range = highest; range;
	     range = find_enclosing_range(ranges, range->enclosing_index, address))
		if (range->id > highest->id)
			highest = range;
	return highest;
}

uint64_t address_ranges_find_next_start(const address_range_vec *ranges, uint64_t address)
{
	size_t upper_bound = count_ranges_up_to(ranges, address);

	return upper_bound < ranges->count ? ranges->items[upper_bound].start : UINT64_MAX;
}
