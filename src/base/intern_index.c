/* Grows and frees the slot array of an intern index. */
#include "base/intern_index.h"

#include "base/memory.h"

constexpr size_t INITIAL_CAPACITY = 64;

void intern_index_grow(struct intern_index *index)
{
	size_t capacity = index->capacity ? 2 * index->capacity : INITIAL_CAPACITY;
	struct intern_index_slot *slots = xcalloc(capacity, sizeof(*slots));

	for (size_t i = 0; i < index->capacity; i++) {
		if (!index->slots[i].id_plus_one)
			continue;

		size_t slot_index = index->slots[i].hash & (capacity - 1);
		while (slots[slot_index].id_plus_one)
			slot_index = (slot_index + 1) & (capacity - 1);
		slots[slot_index] = index->slots[i];
	}
	free(index->slots);
	index->slots = slots;
	index->capacity = capacity;
}

void intern_index_free(struct intern_index *index)
{
	free(index->slots);
	*index = (struct intern_index){};
}
