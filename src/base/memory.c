/* Implements the allocation wrappers and the madvise() hints. */
#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr size_t MIN_HUGE_PAGE_BLOCK_SIZE = 4 * MIB;
constexpr size_t MIN_PREFAULTED_BLOCK_SIZE = 128 * KIB;

void memory_exit_exhausted(void)
{
	fputs("sonde: out of memory\n", stderr);
	_exit(1);
}

void *check_allocation(void *memory)
{
	if (!memory)
		memory_exit_exhausted();
	return memory;
}

/* Applies `advice` to the pages that lie entirely inside the range. */
static void advise_pages(const void *memory, size_t size, int advice)
{
	uintptr_t page_size = getpagesize();
	uintptr_t start = ALIGN_UP((uintptr_t)memory, page_size);
	uintptr_t end = ((uintptr_t)memory + size) & -page_size;

	if (start < end)
		madvise((void *)start, end - start, advice);
}

void *memory_advise_huge_pages(void *memory, size_t size)
{
	if (memory && size >= MIN_HUGE_PAGE_BLOCK_SIZE)
		advise_pages(memory, size, MADV_HUGEPAGE);
	return memory;
}

void memory_release_file_pages(const void *mapping, size_t size)
{
	advise_pages(mapping, size, MADV_DONTNEED);
}

void *xmalloc(size_t size)
{
	return check_allocation(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
	void *memory = check_allocation(calloc(count ?: 1, size));

	memory_advise_huge_pages(memory, count * size);

	/*
	 * Prefault the block. A new page that is read before it is written faults twice, and the
	 * second fault sends a TLB shootdown to the other CPUs.
	 */
	if (count * size >= MIN_PREFAULTED_BLOCK_SIZE)
		advise_pages(memory, count * size, MADV_POPULATE_WRITE);
	return memory;
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return check_allocation(reallocarray(memory, count ?: 1, size));
}

void *xmemdup(const void *memory, size_t size)
{
	return size ? memcpy(xmalloc(size), memory, size) : xmalloc(0);
}

char *xstrdup(const char *text)
{
	return check_allocation(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return check_allocation(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		memory_exit_exhausted();
	return text;
}

char *xasprintf(const char *format, ...)
{
	return FORMAT_ARGUMENTS(format);
}
