/* Maps image offsets to symbols. One thread owns a resolver, which loads images on demand. */
#pragma once

#include "image/image.h"
#include "profile/symbols.h"

enum resolve_detail {
	RESOLVE_SYMBOLS, /* only the containing function */
	RESOLVE_INLINES, /* also inlined calls */
	RESOLVE_LINES,	 /* also files and lines */
};

struct symbol_frame {
	const char *name; /* not demangled; "" if unknown */
	const char *file; /* "" if unknown */
	/* The line of the instruction in the innermost frame, and of the call in the others. */
	uint32_t line;
};

/* The result of a lookup, which is valid until the next call on the resolver. */
struct symbol_info {
	/* These four members describe the containing function, which is the last of `frames`. */
	enum symbol_status status;
	uint64_t start; /* an image offset; the requested offset if the bounds are unknown */
	uint64_t size;	/* 0 if the bounds are unknown */
	uint64_t bias;	/* the link-time address minus the image offset */

	const struct symbol_frame *frames; /* innermost first */
	size_t frame_count;		   /* at least 1 */
};

struct resolver;

struct resolver *resolver_create(enum resolve_detail detail);
void resolver_destroy(struct resolver *resolver);

/*
 * Loads `images` in parallel, before their first lookup. Elements may be nullptr. No image may have
 * a debuginfod session, which is not thread-safe.
 */
void resolver_load_images(struct resolver *resolver, const struct image *const *images,
			  size_t image_count);

/* Frees the symbols of `image`, after which the caller may destroy the image. */
void resolver_unload_image(struct resolver *resolver, const struct image *image);

/*
 * Symbolizes `offset` in `image`, which must remain valid until it is unloaded or the resolver is
 * destroyed. For a return address, pass its offset minus 1.
 */
void resolver_lookup(struct resolver *resolver, const struct image *image, uint64_t offset,
		     struct symbol_info *ret);

/* Reads the new entries of perf maps, and detects ELF files that were modified. */
void resolver_refresh(struct resolver *resolver);

/* Sets the source frames of `location_id`, which is in `image_id`, from the result `info`. */
void profile_symbols_set_from_info(struct profile_symbols *symbols, uint32_t location_id,
				   uint32_t image_id, const struct symbol_info *info);
