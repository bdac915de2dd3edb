/* The rows of a call tree in preorder, with siblings sorted by descending weight. */
#pragma once

#include "analysis/call_tree.h"

/* Each level of an inverted tree costs one pass over its stacks, so the depth is limited. */
constexpr uint32_t MAX_INVERTED_DEPTH = 1000;

struct tree_row {
	/* A node with the row's symbol. A root represents the "[truncated: REASON]" frame. */
	uint32_t node;
	uint32_t depth;
	/* In an inverted tree, only top-level rows have `self` samples. */
	struct sample_totals self, total;
	/* Whether the row has callers beyond MAX_INVERTED_DEPTH. */
	bool has_omitted_callers;
};

typedef VEC(struct tree_row) tree_row_vec;

struct tree_request {
	bool is_inverted;
	const struct stack_weights *total_weights;
	/* The minimum fraction of `total_weights` that a row needs. */
	double threshold;
	size_t limit;
};

tree_row_vec tree_rows_create(const struct call_tree *tree, const struct tree_request *request);
