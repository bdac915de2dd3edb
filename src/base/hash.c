/* Hashes byte strings with xxHash. */
#include "base/hash.h"

#include <xxhash.h>

uint64_t hash_from_bytes(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}
