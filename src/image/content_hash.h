/* Computes the content id of an ELF file. */
#pragma once

#include "profile/content_id.h"

/* Returns an unknown id if `elf_fd` is not an ELF file, is truncated or exceeds the read limit. */
struct content_id content_id_compute(int elf_fd);

/* Returns whether the symbols and DWARF of `debug_fd`, which has no code, match `recorded`. */
bool content_id_matches_debug_file(const struct content_id *recorded, int debug_fd);
