/* Finds and verifies separate debug files and dwz supplementary files. */
#pragma once

#include "image/debuginfod.h"
#include "image/elf_file.h"
#include "image/image.h"

/* The sources that are searched after the standard directories. Either may be nullptr. */
struct debug_search {
	const char *directory;
	struct debuginfod_session *debuginfod;
};

/*
 * Opens the debug file of `image`, verified by build id, .gnu_debuglink or content id, or returns
 * -1. `elf` is the calling thread's handle on the image.
 */
int debug_file_open(const struct image *image, Elf *elf);

/* Opens the dwz supplementary file with the `path` and `build_id` of a link, or returns -1. */
int debug_file_open_alt(const struct image *image, const char *path,
			const struct build_id *build_id);

/* Returns the standard path of the debug file with the known `build_id`. The caller frees it. */
char *debug_file_get_path(const struct build_id *build_id);

/*
 * Returns a path in the root of `image` at which debug_file_open() finds its debug file, or nullptr
 * if it has neither a build id nor a debug link. The caller frees the path.
 */
char *debug_file_get_install_path(const struct image *image, Elf *elf);
