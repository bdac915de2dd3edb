/* Implements the reallocation of vecs. */
#include "base/vec.h"

constexpr size_t INITIAL_CAPACITY = 8;

void *vec_grow(void *items, size_t *capacity, size_t min_capacity, size_t item_size)
{
	*capacity = MAX(MAX(min_capacity, INITIAL_CAPACITY), 2 * *capacity);
	return xreallocarray(items, *capacity, item_size);
}
