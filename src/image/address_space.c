/* Applies mmap and munmap operations to a sorted array of mappings. */
#include "image/address_space.h"

static size_t count_mappings_up_to(const struct address_space *space, uint64_t address)
{
	return vec_find_upper_bound(&space->mappings, start, address);
}

/* Replaces the range [start, end) with `replacement`, or unmaps it if that is nullptr. */
static void replace_range(struct address_space *space, uint64_t start, uint64_t end,
			  const struct mapping *replacement)
{
	if (start >= end)
		return;
	/* Splitting one mapping around the replacement adds two entries. */
	vec_reserve(&space->mappings, 2);

	/* The mappings in [first_index, end_index) overlap the range. */
	struct mapping *mappings = space->mappings.items;
	size_t first_index = count_mappings_up_to(space, start);
	size_t end_index = count_mappings_up_to(space, end - 1);

	if (first_index && mappings[first_index - 1].end > start)
		first_index--;

	size_t overlap_count = end_index - first_index;
	struct mapping inserted[3];
	size_t inserted_count = 0;

	if (overlap_count && mappings[first_index].start < start) {
		struct mapping head = mappings[first_index];

		head.end = start;
		inserted[inserted_count++] = head;
	}
	if (replacement)
		inserted[inserted_count++] = *replacement;
	if (overlap_count && mappings[end_index - 1].end > end) {
		struct mapping tail = mappings[end_index - 1];

		tail.image_offset = mapping_get_image_offset(&tail, end);
		tail.start = end;
		inserted[inserted_count++] = tail;
	}
	memmove(mappings + first_index + inserted_count, mappings + end_index,
		(space->mappings.count - end_index) * sizeof(*mappings));
	memcpy(mappings + first_index, inserted, inserted_count * sizeof(*mappings));
	space->mappings.count = space->mappings.count - overlap_count + inserted_count;
}

void address_space_map(struct address_space *space, struct mapping mapping)
{
	replace_range(space, mapping.start, mapping.end, &mapping);
}

void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end)
{
	replace_range(space, start, end, nullptr);
}

void address_space_free(struct address_space *space)
{
	vec_free(&space->mappings);
}
