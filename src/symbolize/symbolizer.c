/* Symbolizes batches of locations, and retries those whose JIT symbols arrive late. */
#include "symbolize/symbolizer.h"

#include "image/jit_code.h"

void symbolizer_init(struct symbolizer *symbolizer, struct profile_symbols *symbols,
		     enum resolve_detail detail)
{
	*symbolizer =
		(struct symbolizer){ .symbols = symbols, .resolver = resolver_create(detail) };
}

void location_batch_append(struct location_batch *destination, const struct location_batch *source)
{
	vec_append(&destination->locations, source->locations.items, source->locations.count);
	vec_append(&destination->images, source->images.items, source->images.count);
}

void location_batch_free(struct location_batch *batch)
{
	vec_free(&batch->locations);
	vec_free(&batch->images);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	resolver_destroy(symbolizer->resolver);
	location_batch_free(&symbolizer->all_locations);
	vec_free(&symbolizer->jit_locations);
}

void symbolizer_reset(struct symbolizer *symbolizer)
{
	location_batch_free(&symbolizer->all_locations);
	vec_free(&symbolizer->jit_locations);
	profile_symbols_free(symbolizer->symbols);
	*symbolizer->symbols = (struct profile_symbols){};
}

static const struct image *get_location_image(const struct symbolizer *symbolizer,
					      uint32_t location_id)
{
	const struct location_batch *all_locations = &symbolizer->all_locations;

	return all_locations->images.items[all_locations->locations.items[location_id].image];
}

static bool is_symbol_stored(const struct profile_symbols *symbols, uint32_t location_id,
			     const struct symbol_info *info)
{
	const struct function *stored =
		profile_symbols_get_containing_function(symbols, location_id);

	return stored->status == info->status && stored->start == info->start &&
	       strcmp(string_table_get(&symbols->strings, stored->name),
		      info->frames[info->frame_count - 1].name) == 0;
}

/* If `is_retry` is set, an unchanged result is not stored again. */
static void symbolize_location(struct symbolizer *symbolizer, uint32_t location_id, bool is_retry)
{
	const struct location *location = &symbolizer->all_locations.locations.items[location_id];
	const struct image *image = get_location_image(symbolizer, location_id);
	struct symbol_info info = {
		.status = location->kind == LOCATION_INVALID ? SYMBOL_STATUS_INVALID
							     : SYMBOL_STATUS_UNMAPPED,
		.start = location->offset,
		.frames = &(const struct symbol_frame){ .name = "", .file = "" },
		.frame_count = 1,
	};

	if (image)
		resolver_lookup(symbolizer->resolver, image, location_get_lookup_offset(location),
				&info);
	if (!is_retry || !is_symbol_stored(symbolizer->symbols, location_id, &info))
		profile_symbols_set_from_info(symbolizer->symbols, location_id, location->image,
					      &info);
}

void symbolizer_add_locations(struct symbolizer *symbolizer, struct location_batch *new_locations)
{
	size_t first_id = symbolizer->all_locations.locations.count;

	location_batch_append(&symbolizer->all_locations, new_locations);
	resolver_refresh(symbolizer->resolver);
	resolver_load_images(symbolizer->resolver, new_locations->images.items,
			     new_locations->images.count);
	location_batch_free(new_locations);
	for (size_t location_id = first_id; location_id < symbolizer->all_locations.locations.count;
	     location_id++) {
		const struct image *image = get_location_image(symbolizer, location_id);

		if (image && image->kind == IMAGE_JIT)
			vec_push(&symbolizer->jit_locations,
				 (struct jit_location){
					 .id = location_id,
					 .revision = jit_code_get_revision(image->jit.code) });
		symbolize_location(symbolizer, location_id, false);
	}
}

void symbolizer_retry_jit_locations(struct symbolizer *symbolizer)
{
	resolver_refresh(symbolizer->resolver);
	vec_foreach(location, &symbolizer->jit_locations) {
		const struct image *image = get_location_image(symbolizer, location->id);
		uint64_t revision = jit_code_get_revision(image->jit.code);

		if (revision != location->revision)
			symbolize_location(symbolizer, location->id, true);
		location->revision = revision;
	}
}
