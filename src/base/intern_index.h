/* A hash set of ids into an array that the caller owns. It gives each distinct item one id. */
#pragma once

#include <assert.h>

#include "base/hash.h"

struct intern_index_slot {
	uint32_t hash;
	uint32_t id_plus_one; /* 0 in an empty slot */
};

/* Uses open addressing with linear probing. A zeroed index is empty. */
struct intern_index {
	struct intern_index_slot *slots;
	size_t capacity, count;
};

/* Returns whether the caller's item `id` equals `key`. */
typedef bool intern_index_equal_fn(const void *context, uint32_t id, const void *key);

void intern_index_grow(struct intern_index *index);
void intern_index_free(struct intern_index *index);

/*
 * Returns the id of the item that equals `key`. If there is none, inserts and returns `new_id`, and
 * the caller must append the item. The function is always inlined so that `is_equal` is too.
 */
static inline __attribute__((always_inline)) uint32_t intern_index_find_or_insert(
	struct intern_index *index, uint32_t hash, intern_index_equal_fn *is_equal,
	const void *context, const void *key, uint32_t new_id)
{
	if (unlikely(index->count >= index->capacity / 2))
		intern_index_grow(index);

	for (size_t slot_index = hash;; slot_index++) {
		struct intern_index_slot *slot = &index->slots[slot_index & (index->capacity - 1)];

		if (!slot->id_plus_one) {
			assert(new_id != NO_ID);
			*slot = (struct intern_index_slot){ .hash = hash,
							    .id_plus_one = new_id + 1 };
			index->count++;
			return new_id;
		}
		if (slot->hash == hash && is_equal(context, slot->id_plus_one - 1, key))
			return slot->id_plus_one - 1;
	}
}
