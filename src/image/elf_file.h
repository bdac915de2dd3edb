/* Helpers for libelf and libdw handles. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/build_id.h"
#include "base/memory.h"

/* Returns a new handle on `elf_fd`, which must outlive it, or nullptr if that is not ELF. */
Elf *elf_open(int elf_fd);

static inline void elf_close_handle(Elf **elf)
{
	elf_end(*elf);
}
#define AUTO_ELF AUTO(elf_close_handle)

/* Declares `section` as each section of `elf` in turn. `elf` may be nullptr. */
// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses
#define elf_foreach_section(section, elf)                           \
	for (Elf_Scn *section = elf_nextscn(elf, nullptr); section; \
	     section = elf_nextscn(elf, section))
// NOLINTEND(bugprone-macro-parentheses)

/* Reads the header of `section` and returns its name, or "" if it has no content in the file. */
const char *elf_get_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *ret_header);

/* Returns section `name` if it has content in the file, or nullptr. `ret_header` may be nullptr. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *ret_header);

/* Returns the GNU build id of `elf`, whose size is 0 if there is none. */
struct build_id elf_read_build_id(Elf *elf);

bool elf_has_dwarf(Elf *elf);

/* The content of .gnu_debugaltlink, which names the dwz supplementary file. */
struct debugaltlink {
	const char *path;   /* valid as long as the Elf handle */
	struct build_id id; /* has size 0 if there is no link */
};

/* `elf` may be nullptr. */
struct debugaltlink elf_read_debugaltlink(Elf *elf);

/* Returns whether the section `name` contains PLT stubs. */
bool elf_section_is_plt(const char *name);

/* Returns whether the DWARF section ".debug_" + `name_suffix` is needed. */
typedef bool dwarf_section_filter_fn(const char *name_suffix);

/*
 * Opens the DWARF in `elf`, or returns nullptr. libdw decompresses every section when it opens a
 * file, so the sections that `is_needed` rejects are first marked SHT_NOBITS in this handle. This
 * relies on libdw skipping such sections, which was checked with elfutils 0.188.
 */
Dwarf *elf_open_dwarf(Elf *elf, dwarf_section_filter_fn *is_needed);
