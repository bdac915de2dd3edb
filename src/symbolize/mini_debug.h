/* Reads MiniDebugInfo: an xz-compressed ELF file with the symbols that .dynsym lacks. */
#pragma once

#include "symbolize/symtab.h"

/* Adds the symbols in .gnu_debugdata. Returns false if that section is absent or corrupt. */
bool mini_debug_add_symbols(struct symtab *symtab, Elf *elf);
