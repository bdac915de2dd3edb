/* Builds the table of demangled names, and formats the names of unsymbolized code. */
#include "analysis/display_symbols.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/string.h"

static char *format_address_name(const struct profile *profile, const struct function *function)
{
	const struct profile_image *image = &profile->images.items[function->image];
	uint64_t address = function->start + function->bias;

	if (function->status == SYMBOL_STATUS_INLINED)
		return xstrdup("[inlined]");
	if (function->status == SYMBOL_STATUS_INVALID)
		return xasprintf("[invalid 0x%" PRIx64 "]", address);
	if (function->status == SYMBOL_STATUS_UNMAPPED || image->kind == IMAGE_NONE)
		return xasprintf("[unknown 0x%" PRIx64 "]", address);
	if (image->kind != IMAGE_ELF)
		return xasprintf("[%s 0x%" PRIx64 "]", image->kind == IMAGE_JIT ? "jit" : "kernel",
				 address);

	const char *image_name = path_get_basename(image->path);
	int length = (int)strlen(image_name);

	/* A name such as "[vdso]" already has brackets. */
	if (*image_name == '[' && string_ends_with(image_name, "]")) {
		image_name++;
		length -= 2;
	}
	return xasprintf("[%.*s+0x%" PRIx64 "]", length, image_name, address);
}

static uint32_t intern_display_name(struct display_symbol_table *symbols,
				    const struct profile *profile, const struct function *function,
				    enum demangle_style style)
{
	const char *mangled_name = string_table_get(&profile->symbols->strings, function->name);
	AUTO_FREE char *name = *mangled_name ? demangle_symbol(mangled_name, style)
					     : format_address_name(profile, function);

	return string_table_intern(&symbols->strings, name);
}

/* Maps each image to the first image with the same path. The caller frees the array. */
static uint32_t *map_images_to_first_build(const struct profile *profile)
{
	uint32_t *first_build = xcalloc(profile->images.count, sizeof(*first_build));
	AUTO(map_free) struct map first_build_by_path = {};

	for (uint32_t id = 1; id < profile->images.count; id++) {
		uintptr_t path = (uintptr_t)profile->images.items[id].path;

		first_build[id] = map_get(&first_build_by_path, path) ?: id;
		map_put(&first_build_by_path, path, first_build[id]);
	}
	return first_build;
}

static void add_truncation_symbols(struct display_symbol_table *symbols)
{
	for (uint32_t root = 0; root < STACK_ROOT_COUNT; root++) {
		symbols->symbol_by_root[root] = NO_ID;
		if (root >= STACK_TERMINATION_COUNT || !stack_termination_is_truncated(root))
			continue;

		AUTO_FREE char *name = stack_termination_format_frame_name(root);
		uint32_t name_id = string_table_intern(&symbols->strings, name);

		symbols->symbol_by_root[root] = symbols->entries.count;
		vec_push(&symbols->entries,
			 (struct display_symbol){
				 .name = string_table_get(&symbols->strings, name_id) });
	}
}

struct display_symbol_table display_symbol_table_create(const struct profile *profile,
							enum demangle_style style)
{
	AUTO_FREE uint32_t *display_name_by_string =
		xcalloc(string_table_get_count(&profile->symbols->strings),
			sizeof(*display_name_by_string));
	AUTO(map_free) struct map symbol_by_key = {};
	AUTO_FREE uint32_t *first_build = map_images_to_first_build(profile);
	struct display_symbol_table symbols = {};

	vec_push(&symbols.entries, (struct display_symbol){ .name = "[no frames]" });
	vec_foreach(function, &profile->symbols->functions) {
		uint32_t *name = &display_name_by_string[function->name];

		if (!function->name || !*name)
			*name = intern_display_name(&symbols, profile, function, style);

		/* A name is comparable across builds of one image, but an address is not. */
		uint32_t image = function->name ? first_build[function->image] : function->image;
		uint64_t key = bits_pack_u32_pair(*name, image);
		uint64_t id = map_get(&symbol_by_key, key);
		if (!id) {
			id = symbols.entries.count;
			map_put(&symbol_by_key, key, id);
			vec_push(&symbols.entries,
				 (struct display_symbol){ string_table_get(&symbols.strings, *name),
							  function->image });
		}
		vec_push(&symbols.symbol_by_function, id);
	}
	add_truncation_symbols(&symbols);
	return symbols;
}

void display_symbol_table_free(struct display_symbol_table *symbols)
{
	vec_free(&symbols->entries);
	vec_free(&symbols->symbol_by_function);
	string_table_free(&symbols->strings);
}
