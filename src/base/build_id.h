/* The GNU build id, which identifies one build of a binary. */
#pragma once

#include <string.h>

#include "base/util.h"

constexpr size_t BUILD_ID_MAX_SIZE = 32;
constexpr size_t BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX_SIZE + 1;
constexpr size_t PERF_BUILD_ID_SIZE = 20;

/* The bytes after `size` are zero. A `size` of 0 means that the id is unknown. */
struct build_id {
	uint8_t size;
	uint8_t bytes[BUILD_ID_MAX_SIZE];
};

/* Copies `bytes` into a build id, truncated to BUILD_ID_MAX_SIZE bytes. */
struct build_id build_id_from_bytes(const void *bytes, size_t size);

/* Writes `id` to `text` in lowercase hexadecimal and returns `text`. */
char *build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);

/*
 * Returns whether both ids are known and identify the same build. Only PERF_BUILD_ID_SIZE bytes are
 * compared, because perf records hold no more, and old ones pad shorter ids with zeros.
 */
static inline bool build_id_matches(const struct build_id *first, const struct build_id *second)
{
	return first->size && second->size &&
	       memcmp(first->bytes, second->bytes, PERF_BUILD_ID_SIZE) == 0;
}
