/* The sampled stacks, merged by symbol instead of by address, with inlined calls as frames. */
#pragma once

#include "analysis/stack_weights.h"

/*
 * As in the profile, node N below STACK_ROOT_COUNT is the root of the stacks with termination N,
 * and a parent's id is lower than its child's. Unverified stacks are under STACK_TERMINATION_ROOT.
 * A root has no symbol and no self samples.
 */
struct call_node {
	uint32_t parent, symbol;
	/* A value of 0 means that there is no such node. */
	uint32_t first_child, next_sibling;
	struct sample_totals self, total;
};

struct call_tree {
	VEC(struct call_node) nodes;
	/* Maps each sampled stack of the profile to its leaf node. */
	uint32_t *node_by_stack;
};

/*
 * Creates the tree of `weights`. `symbol_by_function` may group functions in any way, but symbol 0
 * is SYMBOL_NO_FRAMES. The caller frees the result with call_tree_free().
 */
struct call_tree call_tree_create(const struct profile *profile,
				  const struct stack_weights *weights,
				  const uint32_t *symbol_by_function);
/*
 * Creates the tree with a symbol for each of `profile->symbols->frames`, so that two lines of one
 * function can be distinct nodes.
 */
struct call_tree call_tree_create_by_frame(const struct profile *profile,
					   const struct stack_weights *weights,
					   const uint32_t *symbol_by_frame);
void call_tree_free(struct call_tree *tree);
#define AUTO_CALL_TREE AUTO(call_tree_free)

/* Removes the samples whose leaf symbol is false in `is_symbol_selected`, and updates the totals.
 */
void call_tree_filter_leaves(struct call_tree *tree, const bool *is_symbol_selected);

/*
 * A depth-first traversal that needs no stack. It visits the roots in order, and each node twice:
 * on entering and on leaving.
 */
struct call_tree_iterator {
	uint32_t node;
	bool is_leaving;
};

static inline struct call_tree_iterator
call_tree_iterator_advance(const struct call_tree *tree, struct call_tree_iterator iterator)
{
	const struct call_node *node = &tree->nodes.items[iterator.node];

	if (!iterator.is_leaving)
		return (struct call_tree_iterator){ node->first_child ?: iterator.node,
						    !node->first_child };
	return (struct call_tree_iterator){ node->next_sibling ?: node->parent,
					    !node->next_sibling };
}

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses
#define call_tree_foreach(iterator, tree)                                       \
	for (struct call_tree_iterator iterator = {}; (iterator).node != NO_ID; \
	     (iterator) = call_tree_iterator_advance(tree, iterator))
// NOLINTEND(bugprone-macro-parentheses)
