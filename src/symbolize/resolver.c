/* Opens a symbol provider for each image, and dispatches lookups to it. */
#include "symbolize/resolver.h"

#include "base/map.h"
#include "base/thread_pool.h"
#include "profile/limits.h"
#include "symbolize/provider.h"

struct loaded_image {
	const struct image *image;
	const struct symbol_provider *provider;
	void *state;
};

struct resolver {
	struct symbol_provider_context context;
	struct map loaded_images; /* get_image_key() to struct loaded_image */
	struct symbol_lookup lookup;
};

struct load_job {
	struct symbol_provider_context *context;
	VEC(struct loaded_image *) images;
};

static const struct symbol_provider *const provider_by_image_kind[IMAGE_KIND_COUNT] = {
	[IMAGE_ELF] = &elf_symbol_provider,
	[IMAGE_KERNEL] = &kallsyms_symbol_provider,
	[IMAGE_JIT] = &jit_symbol_provider,
};

struct resolver *resolver_create(enum resolve_detail detail)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));

	resolver->context = (struct symbol_provider_context){
		.detail = detail,
		.alt_cache = { .needs_lines = detail == RESOLVE_LINES,
			       .lock = PTHREAD_MUTEX_INITIALIZER },
	};
	return resolver;
}

static void destroy_loaded_image(struct loaded_image *loaded)
{
	if (loaded && loaded->provider->close)
		loaded->provider->close(loaded->state);
	free(loaded);
}

void resolver_unload_image(struct resolver *resolver, const struct image *image)
{
	destroy_loaded_image(map_get_pointer(&resolver->loaded_images, (uintptr_t)image));
	map_remove(&resolver->loaded_images, (uintptr_t)image);
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	map_foreach(entry, &resolver->loaded_images)
		destroy_loaded_image(map_entry_get_pointer(entry));
	map_free(&resolver->loaded_images);
	map_free(&resolver->context.alt_cache.files);
	vec_free(&resolver->lookup.inlined_frames);
	free(resolver);
}

/* The kernel and its modules share one symbol list, which is never unloaded. */
static uintptr_t get_image_key(const struct image *image)
{
	return image->kind == IMAGE_KERNEL ? 0 : (uintptr_t)image;
}

static void open_provider(void *argument, size_t index)
{
	const struct load_job *job = argument;
	struct loaded_image *loaded = job->images.items[index];
	const struct image *image = loaded->image;

	if (image->kernel.is_running) {
		loaded->provider = &kernel_bpf_symbol_provider;
		loaded->state = loaded->provider->open(image, job->context);
	}
	if (!loaded->state) {
		loaded->provider = provider_by_image_kind[image->kind];
		loaded->state = loaded->provider->open(image, job->context);
	}
}

void resolver_load_images(struct resolver *resolver, const struct image *const *images,
			  size_t image_count)
{
	struct load_job job = { .context = &resolver->context };

	for (size_t i = 0; i < image_count; i++) {
		const struct image *image = images[i];

		if (!image || !provider_by_image_kind[image->kind] || image->state != IMAGE_FOUND ||
		    map_contains(&resolver->loaded_images, get_image_key(image)))
			continue;

		struct loaded_image *loaded = xcalloc(1, sizeof(*loaded));

		loaded->image = image;
		vec_push(&job.images, loaded);
		map_put_pointer(&resolver->loaded_images, get_image_key(image), loaded);
	}
	parallel_for(job.images.count, open_provider, &job);
	vec_free(&job.images);
}

static const struct loaded_image *find_or_load_image(struct resolver *resolver,
						     const struct image *image)
{
	if (unlikely(!map_contains(&resolver->loaded_images, get_image_key(image))))
		resolver_load_images(resolver, &image, 1);
	return map_get_pointer(&resolver->loaded_images, get_image_key(image));
}

void resolver_lookup(struct resolver *resolver, const struct image *image, uint64_t offset,
		     struct symbol_info *ret)
{
	struct symbol_lookup *lookup = &resolver->lookup;

	symbol_lookup_reset(lookup, SYMBOL_STATUS_NO_FUNCTION, offset);
	if (image->kind == IMAGE_NONE) {
		lookup->status = SYMBOL_STATUS_UNMAPPED;
	} else if (image->state == IMAGE_MISSING) {
		lookup->status = SYMBOL_STATUS_BINARY_MISSING;
	} else if (image->state == IMAGE_CHANGED) {
		lookup->status = SYMBOL_STATUS_BINARY_CHANGED;
	} else {
		const struct loaded_image *loaded = find_or_load_image(resolver, image);

		loaded->provider->lookup(loaded->state, offset, lookup);
	}
	vec_push(&lookup->inlined_frames, lookup->function);
	*ret = (struct symbol_info){
		.status = lookup->status,
		.start = lookup->start,
		.size = lookup->size,
		.bias = lookup->bias,
		.frames = lookup->inlined_frames.items,
		.frame_count = lookup->inlined_frames.count,
	};
}

void resolver_refresh(struct resolver *resolver)
{
	map_foreach(entry, &resolver->loaded_images) {
		const struct loaded_image *loaded = map_entry_get_pointer(entry);

		if (loaded->provider->refresh)
			loaded->provider->refresh(loaded->state);
	}
}

/* Truncates `name` to the length that a reader of the profile accepts. */
static uint32_t intern_name(struct profile_symbols *symbols, const char *name)
{
	return string_table_intern_bytes(&symbols->strings, name,
					 strnlen(name, PROFILE_MAX_SYMBOL_LENGTH));
}

void profile_symbols_set_from_info(struct profile_symbols *symbols, uint32_t location_id,
				   uint32_t image_id, const struct symbol_info *info)
{
	struct source_frame *frames =
		profile_symbols_add_frames(symbols, location_id, info->frame_count);

	for (size_t i = 0; i < info->frame_count; i++) {
		const struct symbol_frame *frame = &info->frames[i];
		struct function function = {
			.name = intern_name(symbols, frame->name),
			.image = image_id,
			.status = SYMBOL_STATUS_INLINED,
		};

		if (i + 1 == info->frame_count) {
			function.status = info->status;
			function.start = info->start;
			function.size = info->size;
			function.bias = info->bias;
		}
		frames[i] = (struct source_frame){
			.function = profile_symbols_intern_function(symbols, &function),
			.file = intern_name(symbols, frame->file),
			.line = frame->line,
		};
	}
}
