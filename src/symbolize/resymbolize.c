/* Repeats symbolization with more debug files, and keeps the more detailed of the two results. */
#include "symbolize/resymbolize.h"

#include "base/file.h"

struct symbol_quality {
	bool has_bounds;
	bool has_name;
	bool has_line;
	size_t frame_count;
};

static struct symbol_quality get_symbol_quality(enum symbol_status status, uint32_t line,
						size_t frame_count)
{
	return (struct symbol_quality){
		.has_bounds = status == SYMBOL_STATUS_NAMED || status == SYMBOL_STATUS_STRIPPED,
		.has_name = status == SYMBOL_STATUS_NAMED,
		.has_line = line != 0,
		.frame_count = frame_count,
	};
}

/* Returns whether `quality` has any detail that `other` lacks. */
static bool has_extra_detail(struct symbol_quality quality, struct symbol_quality other)
{
	return (quality.has_bounds && !other.has_bounds) || (quality.has_name && !other.has_name) ||
	       (quality.has_line && !other.has_line) || quality.frame_count > other.frame_count;
}

/*
 * Stores `info` unless that loses detail, and returns whether the location gained detail. A result
 * of equal quality is stored too, so that all locations of a function use the same alias.
 */
static bool update_location(struct profile_symbols *symbols, uint32_t location_id,
			    uint32_t image_id, const struct symbol_info *info)
{
	size_t frame_count;
	const struct source_frame *frames =
		profile_symbols_get_frames(symbols, location_id, &frame_count);
	const struct function *function =
		profile_symbols_get_containing_function(symbols, location_id);
	struct symbol_quality old_quality =
		get_symbol_quality(function->status, frames->line, frame_count);
	struct symbol_quality new_quality =
		get_symbol_quality(info->status, info->frames->line, info->frame_count);

	if (has_extra_detail(old_quality, new_quality))
		return false;
	profile_symbols_set_from_info(symbols, location_id, image_id, info);
	return has_extra_detail(new_quality, old_quality);
}

size_t resymbolize_with_debug_files(const struct resymbolize_request *request,
				    const struct debug_search *search)
{
	/* A loaded image is immutable, so `search` is set in shallow copies that own nothing. */
	AUTO_FREE struct image *copies = xcalloc(request->image_count + 1, sizeof(*copies));
	struct resolver *resolver = resolver_create(request->detail);
	size_t improved_count = 0;

	for (size_t location_id = 0; location_id < request->location_count; location_id++) {
		const struct location *location = &request->locations[location_id];
		struct image *copy = &copies[location->image];
		struct symbol_info info;

		if (!request->images[location->image])
			continue;
		if (!copy->path) {
			*copy = *request->images[location->image];
			copy->debug_search = search;
		}
		resolver_lookup(resolver, copy, location_get_lookup_offset(location), &info);
		if (update_location(request->symbols, location_id, location->image, &info))
			improved_count++;
	}
	resolver_destroy(resolver);
	return improved_count;
}

/* Returns whether `image` has no local debug information, and `debuginfod` supplied some. */
static bool fetch_missing_debug_file(const struct image *image,
				     struct debuginfod_session *debuginfod)
{
	if (!image || image->kind != IMAGE_ELF || image->state != IMAGE_FOUND)
		return false;

	AUTO_ELF Elf *elf = elf_open(image->fd);

	if (!elf || elf_has_dwarf(elf))
		return false;

	AUTO_CLOSE int local_fd = debug_file_open(image, elf);

	if (local_fd >= 0)
		return false;

	AUTO_CLOSE int downloaded_fd = debuginfod_session_fetch(
		debuginfod, DEBUGINFOD_ARTIFACT_DEBUG_FILE, &image->build_id, image->path);

	return downloaded_fd >= 0;
}

void resymbolize_with_debuginfod(struct resymbolize_request request)
{
	struct debug_search search = { .debuginfod = debuginfod_session_create() };

	if (!search.debuginfod)
		return;

	AUTO_FREE const struct image **selected = xcalloc(request.image_count, sizeof(*selected));

	for (size_t image_id = 0; image_id < request.image_count; image_id++)
		if (fetch_missing_debug_file(request.images[image_id], search.debuginfod))
			selected[image_id] = request.images[image_id];
	request.images = selected;
	resymbolize_with_debug_files(&request, &search);
	debuginfod_session_destroy(search.debuginfod);
}
