/* Symbolizes locations again, with debug files that were not available the first time. */
#pragma once

#include "image/debug_file.h"
#include "profile/profile.h"
#include "symbolize/resolver.h"

struct resymbolize_request {
	struct profile_symbols *symbols;
	const struct location *locations;
	/* Indexed by image id. The locations in an image that is nullptr are not changed. */
	const struct image *const *images;
	size_t location_count, image_count;
	enum resolve_detail detail;
};

/*
 * Symbolizes again with the additional sources in `search`. A location never loses its function,
 * line or inlined calls. Returns the number of locations that gained any of them.
 */
size_t resymbolize_with_debug_files(const struct resymbolize_request *request,
				    const struct debug_search *search);

/* Symbolizes again the images that have no local debug information, if debuginfod has some. */
void resymbolize_with_debuginfod(struct resymbolize_request request);
