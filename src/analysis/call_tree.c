/* Merges the profile's stacks into a tree with one node for each path of symbols. */
#include "analysis/call_tree.h"

#include "analysis/display_symbols.h"

static bool is_node_equal(const void *owner, uint32_t id, const void *key)
{
	const struct call_tree *tree = owner;
	const struct call_node *node = &tree->nodes.items[id], *key_node = key;

	return node->parent == key_node->parent && node->symbol == key_node->symbol;
}

/* Most nodes have one child, so the first child is compared directly and is not hashed. */
static uint32_t intern_child(struct call_tree *tree, struct intern_index *index, uint32_t parent,
			     uint32_t symbol)
{
	struct call_node node = { .parent = parent, .symbol = symbol };
	struct call_node *nodes = tree->nodes.items;
	uint32_t first_child = nodes[parent].first_child, id = tree->nodes.count;

	if (!first_child) {
		nodes[parent].first_child = id;
	} else if (nodes[first_child].symbol == symbol) {
		return first_child;
	} else {
		id = intern_index_find_or_insert(index,
						 hash_from_u64(bits_pack_u32_pair(parent, symbol)),
						 is_node_equal, tree, &node, id);
		if (id < tree->nodes.count)
			return id;
		node.next_sibling = nodes[first_child].next_sibling;
		nodes[first_child].next_sibling = id;
	}
	vec_push(&tree->nodes, node);
	return id;
}

static void propagate_totals(struct call_tree *tree)
{
	vec_foreach(node, &tree->nodes)
		node->total = node->self;
	for (size_t id = tree->nodes.count; id-- > STACK_ROOT_COUNT;) {
		const struct call_node *node = &tree->nodes.items[id];

		sample_totals_add(&tree->nodes.items[node->parent].total, node->total);
	}
}

static void sum_totals(struct call_tree *tree, struct intern_index *index,
		       const struct stack_weights *weights)
{
	for (size_t stack = 0; stack < weights->totals_by_stack.count; stack++) {
		uint32_t *node = &tree->node_by_stack[stack];

		if (!weights->totals_by_stack.items[stack].sample_count)
			continue;
		if (stack_is_root(stack))
			*node = intern_child(tree, index, *node, SYMBOL_NO_FRAMES);
		sample_totals_add(&tree->nodes.items[*node].self,
				  weights->totals_by_stack.items[stack]);
	}
	propagate_totals(tree);
}

struct call_tree call_tree_create_by_frame(const struct profile *profile,
					   const struct stack_weights *weights,
					   const uint32_t *symbol_by_frame)
{
	struct call_tree tree = { .node_by_stack =
					  xcalloc(profile->nodes.count, sizeof(uint32_t)) };
	AUTO_FREE bool *is_sampled = stack_weights_find_sampled(weights, profile);
	AUTO(intern_index_free) struct intern_index index = {};

	for (uint32_t root = 0; root < STACK_ROOT_COUNT; root++) {
		vec_push(&tree.nodes,
			 (struct call_node){ .parent = NO_ID,
					     .symbol = NO_ID,
					     .next_sibling = (root + 1) % STACK_ROOT_COUNT });
		tree.node_by_stack[root] =
			root == STACK_TERMINATION_UNVERIFIED ? STACK_TERMINATION_ROOT : root;
	}
	for (size_t stack = STACK_ROOT_COUNT; stack < profile->nodes.count; stack++) {
		if (!is_sampled[stack])
			continue;

		struct stack_node stack_node = profile->nodes.items[stack];
		uint32_t node = tree.node_by_stack[stack_node.parent];
		struct frame_span span = profile->symbols->spans.items[stack_node.location];

		while (span.count--)
			node = intern_child(&tree, &index, node,
					    symbol_by_frame[span.first_index + span.count]);
		tree.node_by_stack[stack] = node;
	}
	sum_totals(&tree, &index, weights);
	return tree;
}

struct call_tree call_tree_create(const struct profile *profile,
				  const struct stack_weights *weights,
				  const uint32_t *symbol_by_function)
{
	const struct profile_symbols *symbols = profile->symbols;
	AUTO_FREE uint32_t *symbol_by_frame =
		xreallocarray(nullptr, symbols->frames.count, sizeof(*symbol_by_frame));

	for (size_t frame = 0; frame < symbols->frames.count; frame++)
		symbol_by_frame[frame] = symbol_by_function[symbols->frames.items[frame].function];
	return call_tree_create_by_frame(profile, weights, symbol_by_frame);
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	free(MOVE_POINTER(tree->node_by_stack));
}

void call_tree_filter_leaves(struct call_tree *tree, const bool *is_symbol_selected)
{
	vec_foreach(node, &tree->nodes) {
		if (node->self.sample_count && !is_symbol_selected[node->symbol])
			node->self = (struct sample_totals){};
	}
	propagate_totals(tree);
}
