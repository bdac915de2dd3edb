/* Symbolizes a session's locations. It shares only images, so it may run on its own thread. */
#pragma once

#include "profile/profile.h"
#include "symbolize/resolver.h"

/* The locations and images that a session has added since the previous batch. */
struct location_batch {
	VEC(struct location) locations;
	VEC(const struct image *) images;
};

void location_batch_append(struct location_batch *destination, const struct location_batch *source);
void location_batch_free(struct location_batch *batch);

struct jit_location {
	uint32_t id;
	uint64_t revision; /* the result of jit_code_get_revision() before the latest lookup */
};

struct symbolizer {
	struct profile_symbols *symbols;
	struct resolver *resolver;
	/* The concatenation of all batches, which is indexed by location id and image id. */
	struct location_batch all_locations;
	/* Later entries of a perf map or jitdump file can change the symbols of these. */
	VEC(struct jit_location) jit_locations;
};

/* The results are stored in `symbols`, which the caller owns. */
void symbolizer_init(struct symbolizer *symbolizer, struct profile_symbols *symbols,
		     enum resolve_detail detail);
void symbolizer_free(struct symbolizer *symbolizer);

/* Clears all locations and results. The resolver's symbol tables stay loaded. */
void symbolizer_reset(struct symbolizer *symbolizer);

/* Symbolizes and frees `new_locations`, whose ids follow those of the previous batch. */
void symbolizer_add_locations(struct symbolizer *symbolizer, struct location_batch *new_locations);

/* Looks up again the JIT locations whose code has changed, and stores the new symbols. */
void symbolizer_retry_jit_locations(struct symbolizer *symbolizer);
