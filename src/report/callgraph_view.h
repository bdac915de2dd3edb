/* Prints each function between its callers and its callees, like `opreport --callgraph`. */
#pragma once

#include "report/graph.h"

/*
 * Prints a block for each function that `options->is_symbol_visible` selects. The callers and
 * callees in a block are not filtered.
 */
void callgraph_print(FILE *out, const struct profile *profile, const struct stack_weights *weights,
		     const struct display_symbol_table *symbols,
		     const struct graph_options *options);
