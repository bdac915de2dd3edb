/*
 * The DSOs of a session: one for each distinct file that its processes map, and for each version of
 * a process's JIT code. The thread that processes events owns the cache.
 */
#pragma once

#include "base/map.h"
#include "base/string_table.h"
#include "image/image.h"
#include "perf/session_event.h"

/* The callbacks that attach a file to an image. Either callback may be nullptr. */
struct image_locator {
	/*
	 * Called for each mapping whose file has not been found yet, while process `pid` may still
	 * be running. `mmap_event` is nullptr for a JIT image.
	 */
	void (*on_mmap)(void *context, struct image *image, uint32_t pid,
			const struct mmap_event *mmap_event);
	/* Called once, when a sample first needs `image`. */
	void (*on_first_use)(void *context, struct image *image);
	void *context;
};

/* An image with its per-session state. */
struct dso {
	struct image *image;
	struct dso_cache *cache;
	uint64_t key; /* in cache->dso_by_key */
	bool is_loaded;
	/* The mark bit, which dso_cache_evict_unreferenced() tests and clears. */
	bool is_referenced;
	/* The index in the images of the current profile, or NO_ID until a location needs it. */
	uint32_t profile_image_id;
	/* The image is CPython, which calls itself through trampolines in anonymous memory. */
	bool is_python;
	/* For a JIT DSO, which is code version 0: the DSOs of versions 1 and later. */
	VEC(struct dso *) code_versions;
	/* The unwinder sets these members on first use. */
	struct cfi *cfi;
	void (*destroy_cfi)(struct cfi *cfi);
};

/* A zero-initialized cache is empty, and locates no files. */
struct dso_cache {
	struct image_locator locator;
	VEC(struct dso *) dsos;
	struct map dso_by_key;
};

typedef VEC(struct image *) image_vec;

/* Frees all DSOs and their images. */
void dso_cache_free(struct dso_cache *cache);

/*
 * Returns the DSO that process `pid` mapped at `timestamp_ns` (0 if unknown), and marks it as
 * referenced. Returns nullptr for anonymous memory and for a jitdump file.
 */
struct dso *dso_cache_find_or_create(struct dso_cache *cache, uint32_t pid,
				     const struct mmap_event *mmap_event, uint64_t timestamp_ns);

/* Returns the DSO of the JIT code of process `pid`, and marks it as referenced. */
struct dso *dso_cache_find_or_create_jit(struct dso_cache *cache, uint32_t pid);

/* Dissociates `pid` from its JIT DSO, so that a process which reuses the pid gets a new one. */
void dso_cache_remove_jit(struct dso_cache *cache, uint32_t pid);

/*
 * Returns the code version of `jit_dso` for a sample at `address` at `timestamp_ns`, or nullptr if
 * no function is known there. The symbol of that version then depends on `timestamp_ns`.
 */
struct dso *dso_find_jit_version(struct dso *jit_dso, uint64_t address, uint64_t timestamp_ns);

/* Frees the unmarked DSOs and clears all marks. The caller owns the returned images. */
image_vec dso_cache_evict_unreferenced(struct dso_cache *cache);

/* The slow path of dso_get_image(). */
void dso_load(struct dso *dso);

/* Returns the image of `dso`, and loads it on first use. A loaded image is immutable. */
static inline struct image *dso_get_image(struct dso *dso)
{
	if (unlikely(!dso->is_loaded))
		dso_load(dso);
	return dso->image;
}
