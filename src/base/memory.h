/* Allocation wrappers. When memory is exhausted, they print a message and exit with status 1. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/util.h"

#define RETURNS_NONNULL [[nodiscard, gnu::returns_nonnull]]

RETURNS_NONNULL void *xmalloc(size_t size);
RETURNS_NONNULL void *xcalloc(size_t count, size_t size);
RETURNS_NONNULL void *xreallocarray(void *memory, size_t count, size_t size);
RETURNS_NONNULL void *xmemdup(const void *memory, size_t size);
RETURNS_NONNULL char *xstrdup(const char *text);
RETURNS_NONNULL char *xstrndup(const char *text, size_t length);
RETURNS_NONNULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1);
RETURNS_NONNULL char *xvasprintf(const char *format, va_list args);

/* Formats the arguments of the enclosing `format, ...` function. The caller frees the result. */
#define FORMAT_ARGUMENTS(format)                        \
	({                                              \
		va_list args;                           \
		va_start(args, format);                 \
		char *text_ = xvasprintf(format, args); \
		va_end(args);                           \
		text_;                                  \
	})

/* Returns `memory`, the result of an allocation by a library, or exits if it is nullptr. */
RETURNS_NONNULL void *check_allocation(void *memory);
[[noreturn]] void memory_exit_exhausted(void);

/* Requests huge pages for a large block, which avoids most page faults. Returns `memory`. */
void *memory_advise_huge_pages(void *memory, size_t size);
/* Drops the resident pages of a read-only file mapping, which count toward sonde's RSS. */
void memory_release_file_pages(const void *mapping, size_t size);

static inline void free_pointer_variable(void *variable)
{
	void *memory;

	__builtin_memcpy(&memory, variable, sizeof(memory));
	free(memory);
}
#define AUTO_FREE AUTO(free_pointer_variable)

/* Returns `pointer` and sets the variable to nullptr, which transfers ownership. */
#define MOVE_POINTER(pointer)                       \
	({                                          \
		typeof(pointer) moved_ = (pointer); \
		(pointer) = nullptr;                \
		moved_;                             \
	})
