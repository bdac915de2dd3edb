/* Growable arrays. A zeroed vec is empty. Growing a vec invalidates pointers to its items. */
#pragma once

#include <assert.h>
#include <string.h>

#include "base/memory.h"

#define VEC(type)                       \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/* Reallocates `items` for at least `min_capacity` items, and updates `*capacity`. */
RETURNS_NONNULL void *vec_grow(void *items, size_t *capacity, size_t min_capacity,
			       size_t item_size);

/* Ensures capacity for `extra_count` more items. */
#define vec_reserve(vec, extra_count)                                              \
	((void)(unlikely((vec)->capacity - (vec)->count < (size_t)(extra_count) || \
			 !(vec)->items) &&                                         \
		((vec)->items = vec_grow((vec)->items, &(vec)->capacity,           \
					 (vec)->count + (extra_count), sizeof(*(vec)->items)))))

/* Appends `item_count` uninitialized items and returns a pointer to the first. */
#define vec_extend(vec, item_count)                   \
	({                                            \
		size_t added_ = (item_count);         \
		vec_reserve(vec, added_);             \
		(vec)->count += added_;               \
		(vec)->items + (vec)->count - added_; \
	})

#define vec_push(vec, ...)                                   \
	({                                                   \
		typeof(*(vec)->items) item_ = (__VA_ARGS__); \
		(void)(*vec_extend(vec, 1) = item_);         \
	})

#define vec_append(vec, source, item_count)                                                        \
	({                                                                                         \
		size_t copied_ = (item_count);                                                     \
		if (copied_)                                                                       \
			memcpy(vec_extend(vec, copied_), source, copied_ * sizeof(*(vec)->items)); \
	})

/* Appends zeroed items until there are at least `item_count`. */
#define vec_grow_zeroed(vec, item_count)                                                         \
	({                                                                                       \
		size_t missing_ = (item_count) > (vec)->count ? (item_count) - (vec)->count : 0; \
		if (missing_)                                                                    \
			memset(vec_extend(vec, missing_), 0, missing_ * sizeof(*(vec)->items));  \
	})

/* Returns a pointer to the last item of `vec`, which must not be empty. */
#define vec_get_last(vec) \
	(assert((vec)->items && (vec)->count > 0), &(vec)->items[(vec)->count - 1])

#define vec_free(vec) \
	(free((vec)->items), (vec)->items = nullptr, (vec)->count = (vec)->capacity = 0)

/* Loops over the items with the pointer `item`. */
// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses
#define vec_foreach(item, vec)                           \
	for (typeof(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

/*
 * Starts the declaration of a local vec of `type` that is freed when it leaves its scope. A type
 * that is not a vec does not compile.
 */
#define AUTO_VEC(type)                                                \
	static_assert(__builtin_offsetof(type, items) == 0 &&         \
			      __builtin_offsetof(type, capacity) > 0, \
		      "AUTO_VEC needs a VEC type");                   \
	AUTO_FREE type

typedef VEC(uint8_t) byte_vec;
typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
