/* Deduplicates the files that processes map, and evicts those that are no longer referenced. */
#include "image/dso_cache.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/string.h"
#include "image/jit_code.h"
#include "image/jitdump.h"
#include "runtime/cpython.h"

constexpr char DELETED_SUFFIX[] = " (deleted)";
/* The key of a JIT DSO is its pid. This bit is set in the key of every other DSO. */
constexpr uint64_t FILE_KEY_FLAG = BIT(63);

static bool is_anonymous_mapping(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						"[heap]", "[stack",    "[anon" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (string_starts_with(path, prefixes[i]))
			return true;
	return !*path;
}

/* Creates a DSO that has no key, and that owns `image`. */
static struct dso *create_dso(struct dso_cache *cache, struct image *image)
{
	struct dso *dso = xmalloc(sizeof(*dso));

	*dso = (struct dso){
		.image = image,
		.cache = cache,
		.profile_image_id = NO_ID,
		.is_python = cpython_is_interpreter_path(image->path),
	};
	vec_push(&cache->dsos, dso);
	return dso;
}

/* Creates a DSO that owns `image`. An earlier DSO with the same `key` remains until eviction. */
static struct dso *insert_dso(struct dso_cache *cache, uint64_t key, struct image *image)
{
	struct dso *dso = create_dso(cache, image);

	dso->key = key;
	map_put_pointer(&cache->dso_by_key, key, dso);
	return dso;
}

static void notify_locator(const struct dso_cache *cache, struct image *image, uint32_t pid,
			   const struct mmap_event *mmap_event)
{
	if (cache->locator.on_mmap)
		cache->locator.on_mmap(cache->locator.context, image, pid, mmap_event);
}

/*
 * Returns whether to locate the file of `dso` again for a new mapping. The new process may give
 * access to a file whose earlier process exited before the file could be opened. Also, a file
 * without a build id keeps its key when it is rewritten in place.
 */
static bool should_locate_again(const struct dso *dso, const struct mmap_event *mmap_event)
{
	const struct image *image = dso->image;

	if (!dso->cache->locator.on_mmap || image->kind != IMAGE_ELF)
		return false;
	return image->state != IMAGE_FOUND ||
	       (!mmap_event->build_id.size && image_was_modified(image));
}

/* The vDSO of a 32-bit process has the same name as the 64-bit one, but a 32-bit address. */
static bool is_32_bit_vdso(const struct mmap_event *mmap_event)
{
	return mmap_event->path[0] == '[' && mmap_event->start <= UINT32_MAX;
}

static size_t get_path_length_without_suffix(const char *path)
{
	return strlen(path) - (string_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0);
}

static uint64_t compute_file_key(const struct mmap_event *mmap_event)
{
	const uint64_t identity[] = {
		hash_from_bytes(mmap_event->path, get_path_length_without_suffix(mmap_event->path)),
		hash_from_bytes(&mmap_event->build_id, sizeof(mmap_event->build_id)),
		mmap_event->inode,
		mmap_event->generation,
		mmap_event->is_kernel,
		is_32_bit_vdso(mmap_event),
	};

	return hash_from_bytes(identity, sizeof(identity)) | FILE_KEY_FLAG;
}

static struct image *create_mapped_image(const struct mmap_event *mmap_event)
{
	AUTO_FREE char *path =
		xstrndup(mmap_event->path, get_path_length_without_suffix(mmap_event->path));
	struct image *image = image_create(mmap_event->is_kernel ? IMAGE_KERNEL : IMAGE_ELF, path);

	image->build_id = mmap_event->build_id;
	if (image->kind == IMAGE_ELF) {
		image->elf.inode = mmap_event->inode;
		image->elf.generation = mmap_event->generation;
		image->elf.is_32_bit = is_32_bit_vdso(mmap_event);
		/* A record without an inode may be synthetic, like those of `export --format perf`.
		 */
		if (mmap_event->inode && mmap_event->is_executable)
			image->elf.first_mapping =
				(struct file_mapping){ mmap_event->start, mmap_event->size,
						       mmap_event->file_offset };
	}
	return image;
}

static struct dso *find_or_create_file_dso(struct dso_cache *cache, uint32_t pid,
					   const struct mmap_event *mmap_event)
{
	uint64_t key = compute_file_key(mmap_event);
	struct dso *cached = map_get_pointer(&cache->dso_by_key, key);

	if (cached && !should_locate_again(cached, mmap_event))
		return cached;

	struct image *image = create_mapped_image(mmap_event);

	notify_locator(cache, image, pid, mmap_event);
	if (cached && cached->image->state != IMAGE_FOUND && image->state != IMAGE_FOUND) {
		image_destroy(image);
		return cached;
	}
	return insert_dso(cache, key, image);
}

/*
 * Returns whether the file of `image` was written after a live process mapped it at
 * `timestamp_ns`, which is 0 if unknown. Without a build id, nothing else shows a rewrite that
 * keeps the inode. A modification time in the future comes from clock skew, and is ignored.
 */
static bool was_written_after_mmap(const struct image *image, uint64_t timestamp_ns)
{
	if (!timestamp_ns || image->state != IMAGE_FOUND || image->path[0] != '/' ||
	    image->kind != IMAGE_ELF)
		return false;

	const struct timespec *mtime = &image->elf.stat_at_open.st_mtim;
	uint64_t mtime_ns = mtime->tv_sec * NS_PER_S + mtime->tv_nsec;
	uint64_t mmap_age_ns = clock_get_monotonic_ns() - timestamp_ns;
	uint64_t realtime_ns = clock_read_ns(CLOCK_REALTIME);

	return mtime_ns > realtime_ns - mmap_age_ns && mtime_ns <= realtime_ns;
}

/* Returns the DSO that represents the earlier, overwritten content of the file of `current`. */
static struct dso *find_or_create_overwritten_dso(const struct dso *current)
{
	uint64_t key = hash_from_u64(current->key) | FILE_KEY_FLAG;
	struct dso *dso = map_get_pointer(&current->cache->dso_by_key, key);

	if (!dso) {
		dso = insert_dso(current->cache, key,
				 image_create(IMAGE_ELF, current->image->path));
		dso->image->state = IMAGE_CHANGED;
	}
	return dso;
}

struct dso *dso_cache_find_or_create(struct dso_cache *cache, uint32_t pid,
				     const struct mmap_event *mmap_event, uint64_t timestamp_ns)
{
	if (!mmap_event->is_kernel && is_anonymous_mapping(mmap_event->path))
		return nullptr;
	if (!mmap_event->is_kernel && jitdump_is_path(mmap_event->path)) {
		struct dso *jit_dso = dso_cache_find_or_create_jit(cache, pid);

		jit_code_attach_jitdump(jit_dso->image->jit.code, mmap_event->path);
		return nullptr;
	}

	struct dso *dso = find_or_create_file_dso(cache, pid, mmap_event);

	if (cache->locator.on_mmap && !mmap_event->build_id.size &&
	    was_written_after_mmap(dso->image, timestamp_ns))
		dso = find_or_create_overwritten_dso(dso);
	dso->is_referenced = true;
	/* A memfd holds either an ELF program or JIT code that is mapped twice (W^X). */
	if (string_starts_with(mmap_event->path, "/memfd:") && dso->image->state != IMAGE_FOUND)
		return nullptr;
	return dso;
}

struct dso *dso_cache_find_or_create_jit(struct dso_cache *cache, uint32_t pid)
{
	struct dso *dso = map_get_pointer(&cache->dso_by_key, pid);

	if (!dso) {
		AUTO_FREE char *path = xasprintf("/tmp/perf-%" PRId32 ".map", (int32_t)pid);

		dso = insert_dso(cache, pid, image_create(IMAGE_JIT, path));
		notify_locator(cache, dso->image, pid, nullptr);
	}
	dso->is_referenced = true;
	return dso;
}

struct dso *dso_find_jit_version(struct dso *jit_dso, uint64_t address, uint64_t timestamp_ns)
{
	unsigned code_version =
		jit_code_add_sample(jit_dso->image->jit.code, address, timestamp_ns);

	if (code_version == NO_ID)
		return nullptr;
	while (jit_dso->code_versions.count < code_version) {
		struct image *image =
			image_create_jit_version(jit_dso->image, jit_dso->code_versions.count + 1);

		vec_push(&jit_dso->code_versions, create_dso(jit_dso->cache, image));
	}
	return code_version ? jit_dso->code_versions.items[code_version - 1] : jit_dso;
}

void dso_cache_remove_jit(struct dso_cache *cache, uint32_t pid)
{
	map_remove(&cache->dso_by_key, pid);
}

void dso_load(struct dso *dso)
{
	const struct image_locator *locator = &dso->cache->locator;
	struct image *image = dso->image;

	dso->is_loaded = true;
	if (locator->on_first_use)
		locator->on_first_use(locator->context, image);
	if (image->kind == IMAGE_ELF && image->state == IMAGE_FOUND)
		image_compute_content_id(image);
}

/* Frees `dso`, but not its image. */
static void destroy_dso(struct dso *dso)
{
	if (dso->cfi)
		dso->destroy_cfi(dso->cfi);
	vec_free(&dso->code_versions);
	free(dso);
}

/* The code versions of a JIT DSO share one `struct jit_code`, so they are evicted together. */
static void propagate_mark_to_code_versions(struct dso *dso)
{
	vec_foreach(version, &dso->code_versions)
		dso->is_referenced |= (*version)->is_referenced;
	vec_foreach(version, &dso->code_versions)
		(*version)->is_referenced = dso->is_referenced;
}

image_vec dso_cache_evict_unreferenced(struct dso_cache *cache)
{
	image_vec evicted_images = {};
	size_t retained_count = 0;

	vec_foreach(entry, &cache->dsos)
		propagate_mark_to_code_versions(*entry);
	vec_foreach(entry, &cache->dsos) {
		struct dso *dso = *entry;

		if (dso->is_referenced) {
			dso->is_referenced = false;
			cache->dsos.items[retained_count++] = dso;
			continue;
		}
		if (map_get_pointer(&cache->dso_by_key, dso->key) == dso)
			map_remove(&cache->dso_by_key, dso->key);
		vec_push(&evicted_images, dso->image);
		destroy_dso(dso);
	}
	cache->dsos.count = retained_count;
	return evicted_images;
}

void dso_cache_free(struct dso_cache *cache)
{
	vec_foreach(entry, &cache->dsos) {
		struct image *image = (*entry)->image;

		destroy_dso(*entry);
		image_destroy(image);
	}
	vec_free(&cache->dsos);
	map_free(&cache->dso_by_key);
}
