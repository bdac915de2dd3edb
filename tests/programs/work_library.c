/* The shared library that remap_library.c loads. */
#include "spin.h"

void work(long us);

void work(long us)
{
	BUSY_LOOP(us);
}
