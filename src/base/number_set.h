/* Sets of numbers, such as CPUs or timestamps, as filters. An empty set matches every number. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct number_range {
	uint64_t first, last;
};

typedef VEC(struct number_range) number_set;

/* Adds the numbers in `text`, such as "0,2-5", to `set`. `text` may be nullptr. */
[[nodiscard]] struct error *number_set_parse(number_set *set, const char *text);

static inline bool number_set_matches(const number_set *set, uint64_t number)
{
	vec_foreach(range, set) {
		if (range->first <= number && number <= range->last)
			return true;
	}
	return !set->count;
}
