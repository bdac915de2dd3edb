/* Implements Base64 encoding with b64_ntop() from the C library. */
#include "base/base64.h"

#include <resolv.h>

#include "base/memory.h"

char *base64_encode(const void *bytes, size_t size)
{
	size_t capacity = (size + 2) / 3 * 4 + 2;
	char *text = xmalloc(capacity);
	int length = b64_ntop(bytes, size, text, capacity);

	/* With this capacity, the call fails only if the length overflows an int. */
	if (length < 0)
		memory_exit_exhausted();
	return text;
}
