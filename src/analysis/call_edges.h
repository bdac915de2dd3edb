/*
 * The callers and callees of each symbol. A sample counts once for an edge, even if its stack
 * repeats that call.
 */
#pragma once

#include "analysis/call_tree.h"

struct call_edge {
	/* The caller in a list of callers, and the callee in a list of callees. */
	uint32_t symbol;
	struct sample_totals totals;
};

/* The edges are sorted by descending weight. */
typedef VEC(struct call_edge) call_edge_vec;

struct symbol_calls {
	/* These equal the symbol's totals in the flat table. */
	struct sample_totals self, total;
	call_edge_vec callers, callees;
};

/* The table is indexed by symbol id. */
typedef VEC(struct symbol_calls) call_edge_table;

call_edge_table call_edges_create(const struct call_tree *tree, size_t symbol_count);
void call_edges_free(call_edge_table *edges);
#define AUTO_CALL_EDGES AUTO(call_edges_free)

/* Compares two `struct call_edge` for qsort(): by descending weight, then by symbol id. */
int call_edge_compare(const void *left_pointer, const void *right_pointer);
