/*
 * The ELF files of a loaded profile, which are located on first use. A file is accepted only if it
 * has the recorded build id or content id.
 */
#pragma once

#include "image/debuginfod.h"
#include "image/image.h"
#include "profile/profile.h"

/* Either member may be nullptr. */
struct binary_paths {
	const char *symfs;	/* a root that is searched before the host's root */
	const char *image_path; /* comma-separated directories that are searched after it */
};

struct binary_table {
	const struct profile *profile;
	struct binary_paths paths;
	struct image **images; /* indexed by image id; nullptr before the first search */
};

/* `profile` and the strings of `paths` must outlive the table. */
struct binary_table binary_table_create(const struct profile *profile, struct binary_paths paths);
void binary_table_free(struct binary_table *table);
#define AUTO_BINARY_TABLE AUTO(binary_table_free)

/* Returns image `image_id`, which `table` owns, or nullptr if its file is not available. */
const struct image *binary_table_find_image(struct binary_table *table, uint32_t image_id);

/* Like binary_table_find_image(), with `debuginfod` (may be nullptr) as the last source. */
const struct image *binary_table_find_or_fetch_image(struct binary_table *table, uint32_t image_id,
						     struct debuginfod_session *debuginfod);

/* Returns why the search for `image_id` failed, as a phrase that follows the image's path. */
const char *binary_table_get_failure_reason(const struct binary_table *table, uint32_t image_id);
