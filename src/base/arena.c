/* Implements the arena as a bump allocator over a list of blocks. */
#include "base/arena.h"

constexpr size_t BLOCK_SIZE = 64 * KIB;
constexpr size_t ALIGNMENT = 8;

void *arena_allocate(struct arena *arena, size_t size)
{
	size = ALIGN_UP(size ?: 1, ALIGNMENT);
	if (size > arena->free_bytes) {
		arena->free_bytes = MAX(size, BLOCK_SIZE);
		arena->next_free = xmalloc(arena->free_bytes);
		vec_push(&arena->blocks, arena->next_free);
	}

	void *allocation = arena->next_free;
	arena->free_bytes -= size;
	arena->next_free += size;
	return allocation;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = memcpy(arena_allocate(arena, length + 1), text, length);

	copy[length] = '\0';
	return copy;
}

void arena_free(struct arena *arena)
{
	vec_foreach(block, &arena->blocks)
		free(*block);
	vec_free(&arena->blocks);
	*arena = (struct arena){};
}
