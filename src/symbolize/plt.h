/* Symbolizes PLT stubs with the names of their targets. A zero-initialized table is empty. */
#pragma once

#include "arch/arch.h"
#include "symbolize/symtab.h"

struct plt {
	address_range_vec ranges; /* each PLT section (id 0), and each stub in it */
	VEC(const char *) names;  /* indexed by range id: "NAME@plt", or nullptr */
	struct arena arena;
};

/* Initializes `plt` from `elf`. `symtab` supplies the names of the file's own IFUNC targets. */
void plt_load(struct plt *plt, Elf *elf, const struct arch *arch, const struct symtab *symtab);
void plt_free(struct plt *plt);
