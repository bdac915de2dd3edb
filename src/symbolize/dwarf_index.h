/* Finds inlined calls and source lines in DWARF. Units and functions are indexed on first use. */
#pragma once

#include "symbolize/provider.h"

struct dwarf_index;

/*
 * Indexes the DWARF in `elf_fd`, the file or debug file of `image`, or returns nullptr. Ranges that
 * start below `code_start` describe code that the linker discarded, and are ignored.
 */
struct dwarf_index *dwarf_index_open(struct dwarf_alt_cache *alt_cache, const struct image *image,
				     int elf_fd, uint64_t code_start);
void dwarf_index_close(struct dwarf_index *index);

/*
 * Adds the inlined calls and source lines at the link-time `address` to `lookup`. The containing
 * function is set only if `lookup` has no name for it yet.
 */
void dwarf_index_lookup(struct dwarf_index *index, uint64_t address, struct symbol_lookup *lookup);
