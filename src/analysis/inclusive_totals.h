/*
 * Inclusive totals in which a recursive stack counts once.
 *
 * In preorder, the nodes of a subtree are one contiguous index range. A sum that is given its nodes
 * in preorder therefore recognizes a node below one that it has already counted by comparing two
 * indexes, and needs no traversal stack.
 */
#pragma once

#include "analysis/stack_weights.h"

struct subtree {
	/* The samples of the node and of its descendants. */
	struct sample_totals total;
	/* This is 0 if the node is not on any stack that was added. */
	uint32_t node_count;
	/* The preorder index that follows the subtree's last node. */
	uint32_t end_index;
};

/* A subset of a stack forest, flattened to preorder. Root nodes are not listed. */
struct stack_preorder {
	const struct stack_node *nodes;
	/* Indexed by node id. It is valid after stack_preorder_sort(). */
	struct subtree *subtrees;
	/* The node ids in preorder. It is valid after stack_preorder_sort(). */
	u32_vec order;
	/* The node ids in insertion order, in which a parent precedes its children. */
	u32_vec topological_order;
};

/* Creates an empty subset of the `node_count` nodes at `nodes`, which must outlive the result. */
struct stack_preorder stack_preorder_create(const struct stack_node *nodes, size_t node_count);
void stack_preorder_free(struct stack_preorder *preorder);
#define AUTO_STACK_PREORDER AUTO(stack_preorder_free)

/* Adds `self` to the node `stack`, and adds that node and its ancestors to the subset. */
void stack_preorder_add_stack(struct stack_preorder *preorder, uint32_t stack,
			      struct sample_totals self);

/* Computes `order` and `subtrees`. Siblings stay in insertion order. Call it once for a subset. */
void stack_preorder_sort(struct stack_preorder *preorder);

/* Empties the subset, in time proportional to its size. */
void stack_preorder_clear(struct stack_preorder *preorder);

/* The sum of the outermost subtrees of one function, line or call edge. It starts zeroed. */
struct inclusive_totals {
	struct sample_totals total;
	/* The `end_index` of the last subtree that was counted. */
	uint32_t end_index;
};

/* Adds `subtree` unless `sum` already contains it. The calls for one `sum` must be in preorder. */
static inline void inclusive_totals_add(struct inclusive_totals *sum, const struct subtree *subtree)
{
	if (subtree->end_index <= sum->end_index)
		return;
	sample_totals_add(&sum->total, subtree->total);
	sum->end_index = subtree->end_index;
}
