/* The executable mappings of one process, or of the kernel, at one point in time. */
#pragma once

#include "base/sort.h"

struct dso;

struct mapping {
	uint64_t start, end;
	uint64_t image_offset; /* the image offset that is mapped at `start` */
	struct dso *dso;       /* nullptr for anonymous memory, such as JIT code */
};

/* A zero-initialized address space is empty. */
struct address_space {
	VEC(struct mapping) mappings; /* sorted by address, and disjoint */
};

/* Adds `mapping`. Existing mappings that overlap it are trimmed, split or removed. */
void address_space_map(struct address_space *space, struct mapping mapping);

/* Removes the range [start, end) from all mappings. */
void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end);

void address_space_free(struct address_space *space);

/* Returns whether `mapping`, which may be nullptr, contains `address`. */
static inline bool mapping_contains(const struct mapping *mapping, uint64_t address)
{
	return mapping && address >= mapping->start && address < mapping->end;
}

/* Returns the mapping that contains `address`, or nullptr. It is valid until `space` changes. */
static inline const struct mapping *address_space_find(const struct address_space *space,
						       uint64_t address)
{
	const struct mapping *candidate = vec_find_floor(&space->mappings, start, address);

	return mapping_contains(candidate, address) ? candidate : nullptr;
}

static inline uint64_t mapping_get_image_offset(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->image_offset;
}
