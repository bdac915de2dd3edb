/* Opens the DWARF sections that symbolization needs, with their dwz supplementary file. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "image/elf_file.h"
#include "image/image.h"

/* The reference-counted dwz files, so that one shared by several images is loaded once. */
struct dwarf_alt_cache {
	bool needs_lines; /* whether to load .debug_line */
	pthread_mutex_t lock;
	struct map files; /* a hash of the build id to struct dwarf_file */
};

struct dwarf_file {
	Dwarf *dwarf;
	Elf *elf;
	VEC(void *) decompressed_sections;
	struct dwarf_file *alt_file; /* the dwz supplementary file, or nullptr */
	int fd;
	struct dwarf_alt_cache *alt_cache;
	/* These two members are used only in a supplementary file. */
	uint64_t alt_cache_key;
	unsigned refcount;
};

/*
 * Opens the DWARF in `elf_fd`, the file or debug file of `image`. Returns nullptr if it has none,
 * or if its supplementary file is missing. The caller keeps ownership of `elf_fd`.
 */
struct dwarf_file *dwarf_file_open(struct dwarf_alt_cache *alt_cache, const struct image *image,
				   int elf_fd);
void dwarf_file_close(struct dwarf_file *file);

/*
 * Returns the DIE of the split unit for the skeleton `unit`, or `*unit` if there is none or its
 * .dwo file cannot be opened. libdw opens that file itself and verifies its id.
 */
Dwarf_Die dwarf_file_find_split_unit(const struct dwarf_file *file, Dwarf_Die *unit);
