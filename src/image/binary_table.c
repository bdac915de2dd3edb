/* Locates and caches the ELF files of a loaded profile. */
#include "image/binary_table.h"

#include "base/file.h"
#include "image/locator.h"

struct binary_table binary_table_create(const struct profile *profile, struct binary_paths paths)
{
	return (struct binary_table){
		.profile = profile,
		.paths = paths,
		.images = xcalloc(profile->images.count, sizeof(struct image *)),
	};
}

void binary_table_free(struct binary_table *table)
{
	for (size_t image_id = 0; image_id < table->profile->images.count; image_id++)
		image_destroy(table->images[image_id]);
	free(table->images);
}

static struct image *locate_image(const struct profile_image *recorded, struct binary_paths paths,
				  struct debuginfod_session *debuginfod)
{
	struct image *image = image_create(IMAGE_ELF, recorded->path);
	const struct file_source sources[] = {
		{ .kind = FILE_SOURCE_SYSROOT, .sysroot = paths.symfs },
		{ .kind = FILE_SOURCE_PATH,
		  .is_disabled = locator_is_vdso(image),
		  .file = { .root_fd = HOST_ROOT_FD, .path = image->path } },
		{ .kind = FILE_SOURCE_VDSO },
		{ .kind = FILE_SOURCE_SEARCH_PATH, .search_path = paths.image_path },
		{ .kind = FILE_SOURCE_PERF_CACHE },
		{ .kind = FILE_SOURCE_DEBUGINFOD, .debuginfod = debuginfod },
	};

	image->build_id = recorded->build_id;
	image->content_id = recorded->content_id;
	locator_find_file(image, sources, ARRAY_SIZE(sources));
	return image;
}

const struct image *binary_table_find_or_fetch_image(struct binary_table *table, uint32_t image_id,
						     struct debuginfod_session *debuginfod)
{
	const struct profile_image *recorded = &table->profile->images.items[image_id];
	bool has_identity = recorded->build_id.size || content_id_is_known(&recorded->content_id);

	if (recorded->kind != IMAGE_ELF || !has_identity)
		return nullptr;
	if (!table->images[image_id])
		table->images[image_id] = locate_image(recorded, table->paths, debuginfod);

	const struct image *image = table->images[image_id];

	return image->state == IMAGE_FOUND ? image : nullptr;
}

const struct image *binary_table_find_image(struct binary_table *table, uint32_t image_id)
{
	return binary_table_find_or_fetch_image(table, image_id, nullptr);
}

const char *binary_table_get_failure_reason(const struct binary_table *table, uint32_t image_id)
{
	const struct image *image = table->images[image_id];

	if (table->profile->images.items[image_id].kind != IMAGE_ELF)
		return "is not an ELF file";
	if (!image)
		return "has no build id or content id in the recording, so no file can be verified "
		       "against it";
	return image->state == IMAGE_CHANGED ? "has changed since the recording" : "is missing";
}
