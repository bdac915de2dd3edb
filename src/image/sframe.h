/* Reads SFrame versions 1 to 3: unwind tables for only the CFA, fp and return address. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "image/image.h"
#include "image/unwind_rule.h"

/* A view of the table's bytes, which it does not own. A zero-initialized table is empty. */
struct sframe {
	struct cursor functions, rows;
	uint64_t address, functions_address; /* link-time addresses */
	const struct arch *arch;
	uint32_t function_count;
	uint8_t version, flags;
	/* Offsets from the CFA that hold for all rows, or 0 if each row has its own. */
	int8_t fixed_fp_offset, fixed_return_offset;
};

struct sframe_function {
	uint64_t start;
	uint32_t size, rows_offset, row_count;
	uint8_t info, type;
	uint8_t block_size; /* the period in bytes with which the rows repeat, as in a PLT */
};

/* Parses the table at the link-time `address`. Returns an empty table if it is invalid. */
struct sframe sframe_parse(const void *bytes, size_t size, uint64_t address);

/* Parses the table of `elf`, which may be nullptr. The result is valid as long as `elf`. */
struct sframe sframe_parse_elf(Elf *elf);

/* Decodes function `index`, which must be less than `table->function_count`. */
struct sframe_function sframe_get_function(const struct sframe *table, uint32_t index);

/*
 * Returns the rule at the link-time `address`, and stores the end address of its function. Returns
 * UNWIND_RULE_NONE if the table has no row there, or a row that a rule cannot express.
 */
struct unwind_rule sframe_get_rule(const struct sframe *table, uint64_t address,
				   uint64_t *ret_function_end);
