/*
 * An allocator for small objects that never move and are freed together. A zeroed arena is empty.
 */
#pragma once

#include "base/vec.h"

struct arena {
	VEC(void *) blocks;
	char *next_free;
	size_t free_bytes;
};

/* Returns `size` uninitialized bytes, aligned to 8, that are valid until arena_free(). */
RETURNS_NONNULL void *arena_allocate(struct arena *arena, size_t size);
RETURNS_NONNULL char *arena_strndup(struct arena *arena, const char *text, size_t length);
void arena_free(struct arena *arena);

static inline char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}
