/*
 * A hash map, with linear probing, from any 64-bit key to a nonzero number, an id or a pointer. A
 * zeroed map is empty.
 */
#pragma once

#include "base/hash.h"

struct map_entry {
	uint64_t key;
	uint64_t value; /* 0 in an empty slot */
};

struct map {
	struct map_entry *entries;
	size_t capacity, count;
};

/* Returns the entry of `key`, or the empty slot for it. The capacity of `map` must not be 0. */
static inline struct map_entry *map_find_slot(const struct map *map, uint64_t key)
{
	for (size_t index = hash_from_u64(key);; index++) {
		struct map_entry *entry = &map->entries[index & (map->capacity - 1)];

		if (entry->key == key || !entry->value)
			return entry;
	}
}

/* Returns the value of `key`, or 0 if it is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_find_slot(map, key)->value : 0;
}

/* Inserts or replaces the value of `key`. `value` must not be 0. */
void map_put(struct map *map, uint64_t key, uint64_t value);
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

static inline bool map_contains(const struct map *map, uint64_t key)
{
	return map_get(map, key) != 0;
}

/* Inserts `key` into a map that is used as a set. */
static inline void map_add_key(struct map *map, uint64_t key)
{
	map_put(map, key, 1);
}

/* Stores an id or an index, which may be 0, for map_get_id(). */
static inline void map_put_id(struct map *map, uint64_t key, uint32_t id)
{
	map_put(map, key, (uint64_t)id + 1);
}

/* Returns the id that map_put_id() stored for `key`, or NO_ID if `key` is absent. */
static inline uint32_t map_get_id(const struct map *map, uint64_t key)
{
	return (uint32_t)(map_get(map, key) - 1);
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key);
}

static inline void map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
	map_put(map, key, (uintptr_t)pointer);
}

static inline void *map_entry_get_pointer(const struct map_entry *entry)
{
	return (void *)(uintptr_t)entry->value;
}

/* Returns the id that map_put_id() stored in `entry`. */
static inline uint32_t map_entry_get_id(const struct map_entry *entry)
{
	return (uint32_t)(entry->value - 1);
}

/* Loops over the entries with the pointer `entry`. The loop must not modify `map`. */
// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses
#define map_foreach(entry, map)                                                \
	for (struct map_entry *entry = (map)->entries;                         \
	     (entry) && (entry) < (map)->entries + (map)->capacity; (entry)++) \
		if ((entry)->value)
// NOLINTEND(bugprone-macro-parentheses)
