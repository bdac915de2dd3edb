/* Helpers for the importers of formats that are already symbolized. */
#pragma once

#include "base/expansion.h"
#include "base/string_view.h"
#include "profile/profile.h"

/* A source frame. `name` and `file` are ids in the strings of the profile's symbols. */
struct imported_frame {
	uint32_t name, file, line;
};

/*
 * Returns the kind of image that `path` denotes in the output of perf or pprof. `address` is in the
 * image, and distinguishes the kernel from a program with a similar file name.
 */
enum image_kind imported_classify_image(const char *path, uint64_t address);

/*
 * Appends `location` with `frames`, innermost inlined call first, and returns its id. The
 * containing function starts at `function_start`. Other tools may give one address several names,
 * so the location is never interned.
 */
uint32_t imported_add_location(struct profile *profile, struct location location,
			       uint64_t function_start, const struct imported_frame *frames,
			       size_t frame_count);

/* Returns the id of `name` for a `struct imported_frame`. */
static inline uint32_t imported_intern_name(struct profile *profile, struct string_view name)
{
	return string_table_intern_bytes(&profile->symbols->strings, name.start,
					 string_view_get_length(name));
}

/* Fails if `profile` has more items than a file of `stored_size` bytes may expand to. */
[[nodiscard]] static inline struct error *imported_check_expansion(const struct profile *profile,
								   uint64_t stored_size)
{
	return expansion_check_item_count(profile->samples.row_count + profile->nodes.count,
					  stored_size);
}
