/* The flat table, which has a row for each symbol that is on any sampled stack. */
#pragma once

#include "analysis/display_symbols.h"
#include "analysis/stack_weights.h"

struct flat_row {
	struct display_symbol symbol;
	/* The samples whose leaf is the symbol. */
	struct sample_totals self;
	/* The samples whose stack contains the symbol at least once. */
	struct sample_totals total;
};

typedef VEC(struct flat_row) flat_table;

/*
 * Creates the table, sorted by descending self weight and then total weight. `symbols` owns the
 * names.
 */
flat_table flat_table_create(const struct profile *profile, const struct stack_weights *weights,
			     const struct display_symbol_table *symbols);
