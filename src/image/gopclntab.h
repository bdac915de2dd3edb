/* Reads the function and line table (pclntab) of Go 1.18 and later, which survives stripping. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "image/image.h"
#include "image/unwind_rule.h"

/* A view of the table's bytes, which it does not own. A zero-initialized table is empty. */
struct gopclntab {
	struct cursor names, compilation_units, files, pc_tables, functions;
	struct cursor function_data; /* contains the inline trees */
	uint64_t text_address;	     /* the link-time address that function offsets are added to */
	uint32_t function_count;
	uint8_t pc_quantum; /* the unit of pc deltas, in bytes */
	bool is_since_1_20;
};

/* The decoded form of the runtime's `_func`. */
struct gopclntab_function {
	uint64_t start, end; /* link-time addresses */
	const char *name;
	/* Offsets of pc-value tables in `pc_tables`. 0 means that the table is absent. */
	uint32_t sp_table, file_table, line_table, inline_index_table;
	uint32_t first_file_index;   /* of its compilation unit, in `compilation_units` */
	uint32_t inline_tree_offset; /* in `function_data` */
	uint8_t flags;
};

struct gopclntab_inlined_call {
	const char *callee_name; /* "" if the entry is corrupt */
	/* The offset in the function of an instruction that has the source line of the call. */
	uint32_t call_site_offset;
};

/* Parses the table that starts at `bytes`. Returns an empty table if it is invalid. */
struct gopclntab gopclntab_parse(struct cursor bytes, uint64_t text_address,
				 struct cursor function_data);

/* Parses the table of `elf`, or returns an empty one. The result is valid as long as `elf`. */
struct gopclntab gopclntab_parse_elf(Elf *elf);

/* Returns whether the link-time `address` is in Go code. */
bool gopclntab_contains(const struct gopclntab *table, uint64_t address);

/* Decodes the function at the link-time `address`. Returns false if there is none. */
bool gopclntab_find_function(const struct gopclntab *table, uint64_t address,
			     struct gopclntab_function *ret);

/* Finds the innermost call that is inlined at `offset` in `function`. Returns false if none is. */
bool gopclntab_find_inlined_call(const struct gopclntab *table,
				 const struct gopclntab_function *function, uint64_t offset,
				 struct gopclntab_inlined_call *ret);

/* Stores the source position of `offset` in `function`. Stores nothing if it is unknown. */
void gopclntab_find_source_line(const struct gopclntab *table,
				const struct gopclntab_function *function, uint64_t offset,
				const char **ret_file, uint32_t *ret_line);

/*
 * Returns the unwind rule at the link-time `address`: UNWIND_RULE_NONE outside Go code, and
 * UNWIND_RULE_FULL_CFI where unwinding must stop, since Go code has no CFI row to evaluate.
 */
struct unwind_rule gopclntab_get_rule(const struct gopclntab *table, const struct arch *arch,
				      uint64_t address, bool is_return_address);
