/* Implements insertion and removal for the hash map. */
#include "base/map.h"

#include <assert.h>

#include "base/memory.h"

constexpr size_t INITIAL_CAPACITY = 16;

static void grow_table(struct map *map)
{
	struct map old_map = *map;

	map->capacity = old_map.capacity ? 2 * old_map.capacity : INITIAL_CAPACITY;
	map->entries = xcalloc(map->capacity, sizeof(*map->entries));
	map_foreach(entry, &old_map)
		*map_find_slot(map, entry->key) = *entry;
	free(old_map.entries);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
	assert(value != 0);
	if (map->count >= map->capacity / 2)
		grow_table(map);

	struct map_entry *entry = map_find_slot(map, key);
	if (!entry->value)
		map->count++;
	*entry = (struct map_entry){ .key = key, .value = value };
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_contains(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t empty_index = map_find_slot(map, key) - map->entries;

	/*
	 * Backward-shift deletion: a later entry of the probe sequence fills the empty slot, unless
	 * that would move it before the slot that its hash selects.
	 */
	for (size_t index = (empty_index + 1) & mask; map->entries[index].value;
	     index = (index + 1) & mask) {
		size_t probe_distance = (index - hash_from_u64(map->entries[index].key)) & mask;
		size_t shift_distance = (index - empty_index) & mask;

		if (probe_distance >= shift_distance) {
			map->entries[empty_index] = map->entries[index];
			empty_index = index;
		}
	}
	map->entries[empty_index] = (struct map_entry){};
	map->count--;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){};
}
