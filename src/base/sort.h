/* Sorting and binary search by a 64-bit key, for tables where qsort()'s callbacks are too slow. */
#pragma once

#include "base/vec.h"

struct u64_pair {
	uint64_t key;
	uint64_t value;
};

typedef VEC(struct u64_pair) u64_pair_vec;

/* Sorts `items` by ascending key. The sort is stable, and takes one pass over sorted input. */
void u64_pairs_sort(struct u64_pair *items, size_t count);

/*
 * Returns the number of keys that are at most `key`. The `count` keys are in ascending order, and
 * key N is at `first_key` plus N * `stride_bytes` bytes.
 */
static inline size_t sorted_keys_find_upper_bound(const uint64_t *first_key, size_t count,
						  size_t stride_bytes, uint64_t key)
{
	size_t low = 0;

	while (count) {
		size_t half = count / 2;
		const char *middle_key = (const char *)first_key + (low + half) * stride_bytes;
		bool is_in_upper_half = *(const uint64_t *)middle_key <= key;

		/* Conditional moves avoid a branch that cannot be predicted. */
		low = is_in_upper_half ? low + half + 1 : low;
		count = is_in_upper_half ? count - half - 1 : half;
	}
	return low;
}

/*
 * Returns the number of `items` whose uint64_t `member`, by which they are sorted, is at most
 * `key`.
 */
#define array_find_upper_bound(items, count, member, key) \
	((count) ? sorted_keys_find_upper_bound(&(items)->member, count, sizeof(*(items)), key) : 0)

#define vec_find_upper_bound(vec, member, key) \
	array_find_upper_bound((vec)->items, (vec)->count, member, key)

/* Returns the last item of `vec` whose `member` is at most `key`, or nullptr. */
#define vec_find_floor(vec, member, key)                                      \
	({                                                                    \
		size_t upper_bound_ = vec_find_upper_bound(vec, member, key); \
		upper_bound_ ? &(vec)->items[upper_bound_ - 1] : nullptr;     \
	})

/* Evaluates to -1, 0 or 1, for the comparison functions of qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
