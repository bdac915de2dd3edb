/* A direct-mapped cache of unwind rules. Each thread has its own, so a hit takes no lock. */
#pragma once

#include "unwind/cfi.h"

constexpr unsigned RULE_CACHE_INDEX_BITS = 13;

struct rule_cache_entry {
	const struct cfi *cfi;
	uint64_t key;
	struct unwind_rule rule;
};

/* A zeroed cache is empty. */
struct rule_cache {
	struct rule_cache_entry entries[1 << RULE_CACHE_INDEX_BITS];
};

/* Empties `cache`. This must follow cfi_destroy(), because a new table may reuse the address. */
static inline void rule_cache_clear(struct rule_cache *cache)
{
	memset(cache, 0, sizeof(*cache));
}

/* Returns the result of cfi_get_rule(), from `cache` if possible. */
static inline struct unwind_rule rule_cache_get_rule(struct rule_cache *cache, struct cfi *cfi,
						     uint64_t offset, bool is_return_address)
{
	constexpr uint64_t FIBONACCI_MULTIPLIER = 0x9e3779b97f4a7c15;
	uint64_t key = cfi_make_rule_key(offset, is_return_address);
	uint64_t hash = (key + (uintptr_t)cfi) * FIBONACCI_MULTIPLIER;
	struct rule_cache_entry *entry = &cache->entries[hash >> (64 - RULE_CACHE_INDEX_BITS)];

	if (unlikely(entry->key != key || entry->cfi != cfi)) {
		entry->cfi = cfi;
		entry->key = key;
		entry->rule = cfi_get_rule(cfi, offset, is_return_address);
	}
	return entry->rule;
}
