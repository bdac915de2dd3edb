/* Prints the call tree, from the roots down or from the leaves up. */
#pragma once

#include "report/graph.h"

/*
 * Prints the tree of the samples whose leaf `options->is_symbol_visible` selects. In JSON, `tree`
 * is a flat array in the order of the text, and each row has a `depth`, because nested objects
 * would exceed the depth limit of most parsers.
 */
void tree_print(FILE *out, const struct profile *profile, const struct stack_weights *weights,
		const struct display_symbol_table *symbols, const struct graph_options *options);
