/* A searchable table of address ranges that may nest and overlap. A zeroed table is empty. */
#pragma once

#include "base/sort.h"

struct address_range {
	uint64_t start, end;
	uint32_t id; /* defined by the owner of the table */
	/* The index of the last preceding range that extends past `start`, or NO_ID. */
	uint32_t enclosing_index;
};

typedef VEC(struct address_range) address_range_vec;

/* Appends the range [start, end). Call address_ranges_sort() before the next search. */
static inline void address_ranges_add(address_range_vec *ranges, uint64_t start, uint64_t end,
				      uint32_t id)
{
	vec_push(ranges, (struct address_range){
				 .start = start, .end = end, .id = id, .enclosing_index = NO_ID });
}

/* Sorts the ranges by start address, stably, and sets each `enclosing_index`. */
void address_ranges_sort(address_range_vec *ranges);

/* Returns the range with the highest start among those that contain `address`, or nullptr. */
const struct address_range *address_ranges_find_innermost(const address_range_vec *ranges,
							  uint64_t address);

/* Returns the range with the highest id among those that contain `address`, or nullptr. */
const struct address_range *address_ranges_find_highest_id(const address_range_vec *ranges,
							   uint64_t address);

/* Returns the lowest start address above `address`, or UINT64_MAX. */
uint64_t address_ranges_find_next_start(const address_range_vec *ranges, uint64_t address);
