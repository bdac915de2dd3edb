/*
 * Flattens stacks to preorder with two linear passes. A depth-first traversal would stall on one
 * dependent cache miss for each node.
 */
#include "analysis/inclusive_totals.h"

struct stack_preorder stack_preorder_create(const struct stack_node *nodes, size_t node_count)
{
	return (struct stack_preorder){
		.nodes = nodes,
		.subtrees = xcalloc(node_count, sizeof(struct subtree)),
	};
}

void stack_preorder_free(struct stack_preorder *preorder)
{
	free(preorder->subtrees);
	vec_free(&preorder->order);
	vec_free(&preorder->topological_order);
}

static void reverse_suffix(u32_vec *node_ids, size_t start)
{
	for (size_t end = node_ids->count; start + 1 < end; start++, end--) {
		uint32_t node = node_ids->items[start];

		node_ids->items[start] = node_ids->items[end - 1];
		node_ids->items[end - 1] = node;
	}
}

void stack_preorder_add_stack(struct stack_preorder *preorder, uint32_t stack,
			      struct sample_totals self)
{
	struct subtree *subtrees = preorder->subtrees;
	size_t previous_count = preorder->topological_order.count;

	sample_totals_add(&subtrees[stack].total, self);
	for (uint32_t node = stack; !stack_is_root(node) && !subtrees[node].node_count;
	     node = preorder->nodes[node].parent) {
		subtrees[node].node_count = 1;
		vec_push(&preorder->topological_order, node);
	}
	reverse_suffix(&preorder->topological_order, previous_count);
}

static void sum_subtrees(struct stack_preorder *preorder)
{
	for (size_t index = preorder->topological_order.count; index--;) {
		uint32_t node = preorder->topological_order.items[index];
		const struct subtree *subtree = &preorder->subtrees[node];
		struct subtree *parent = &preorder->subtrees[preorder->nodes[node].parent];

		sample_totals_add(&parent->total, subtree->total);
		parent->node_count += subtree->node_count;
	}
}

/*
 * During this pass a node's `end_index` is the index of its next child. It reaches the end of the
 * subtree when the last child has been assigned its range.
 */
static void assign_indexes(struct stack_preorder *preorder)
{
	struct subtree *subtrees = preorder->subtrees;
	uint32_t next_top_level_index = 0;

	vec_grow_zeroed(&preorder->order, preorder->topological_order.count);
	vec_foreach(node, &preorder->topological_order) {
		uint32_t parent = preorder->nodes[*node].parent;
		uint32_t *next_index =
			stack_is_root(parent) ? &next_top_level_index : &subtrees[parent].end_index;

		preorder->order.items[*next_index] = *node;
		subtrees[*node].end_index = *next_index + 1;
		*next_index += subtrees[*node].node_count;
	}
}

void stack_preorder_sort(struct stack_preorder *preorder)
{
	sum_subtrees(preorder);
	assign_indexes(preorder);
}

void stack_preorder_clear(struct stack_preorder *preorder)
{
	vec_foreach(node, &preorder->topological_order)
		preorder->subtrees[*node] = (struct subtree){};
	preorder->topological_order.count = 0;
	preorder->order.count = 0;
}
