/* The code symbols of ELF files, indexed by address. A zero-initialized table is empty. */
#pragma once

#include "base/arena.h"
#include "image/address_ranges.h"
#include "image/elf_file.h"

struct symtab_entry {
	const char *name;
	uint8_t binding; /* STB_* */
	bool is_ifunc;
};

struct symtab {
	address_range_vec ranges; /* the id is an index in `entries`; a label has an empty range */
	VEC(struct symtab_entry) entries;
	struct arena string_tables; /* copies, which stay valid if the file is rewritten */
};

/*
 * Adds the symbols of the section with `table_type`, which is SHT_SYMTAB or SHT_DYNSYM. Returns
 * false if there is no such section. `elf` may be nullptr.
 */
bool symtab_add_from_elf(struct symtab *symtab, Elf *elf, unsigned table_type);
void symtab_free(struct symtab *symtab);

/* Sort `ranges` before a search. The searches choose among aliases as perf does. */

/* Returns the innermost symbol that contains `address`, or nullptr. */
const struct address_range *symtab_find_symbol(const struct symtab *symtab, uint64_t address);

/*
 * Returns the last symbol at or below `address` if it is a label (it has size 0) outside every
 * sized symbol. Otherwise returns nullptr.
 */
const struct address_range *symtab_find_label(const struct symtab *symtab, uint64_t address);

/* Returns the name of the IFUNC symbol whose resolver starts at `address`, or nullptr. */
const char *symtab_find_ifunc(const struct symtab *symtab, uint64_t address);

static inline const char *symtab_get_name(const struct symtab *symtab,
					  const struct address_range *range)
{
	return symtab->entries.items[range->id].name;
}
