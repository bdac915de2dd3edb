/* Sums the samples of each symbol and of each caller-callee pair in a call tree. */
#include "analysis/call_edges.h"

#include "analysis/inclusive_totals.h"
#include "base/map.h"
#include "base/sort.h"

struct call {
	uint32_t caller, callee;
	struct inclusive_totals inclusive;
};

struct call_table {
	VEC(struct call) entries;
	/* Maps a caller and a callee to the index in `entries`. */
	struct map index_by_pair;
};

static struct call *intern_call(struct call_table *calls, uint32_t caller, uint32_t callee)
{
	uint64_t key = bits_pack_u32_pair(caller, callee);
	uint32_t index = map_get_id(&calls->index_by_pair, key);

	if (index != NO_ID)
		return &calls->entries.items[index];
	vec_push(&calls->entries, (struct call){ .caller = caller, .callee = callee });
	map_put_id(&calls->index_by_pair, key, calls->entries.count - 1);
	return vec_get_last(&calls->entries);
}

int call_edge_compare(const void *left_pointer, const void *right_pointer)
{
	const struct call_edge *left = left_pointer, *right = right_pointer;

	return sample_totals_compare_descending(left->totals, right->totals)
		       ?: COMPARE(left->symbol, right->symbol);
}

static void sort_edges(call_edge_vec *edges)
{
	if (edges->count > 1)
		qsort(edges->items, edges->count, sizeof(*edges->items), call_edge_compare);
}

/* Sets `self` and `total` of each symbol in `edges`, and fills `calls`. */
static void sum_nodes(const struct call_tree *tree, call_edge_table *edges,
		      struct call_table *calls)
{
	const struct call_node *nodes = tree->nodes.items;
	AUTO_FREE struct stack_node *forest = xcalloc(tree->nodes.count, sizeof(*forest));
	AUTO_FREE struct inclusive_totals *inclusive_by_symbol =
		xcalloc(edges->count, sizeof(*inclusive_by_symbol));
	AUTO_STACK_PREORDER struct stack_preorder preorder =
		stack_preorder_create(forest, tree->nodes.count);

	for (uint32_t id = STACK_ROOT_COUNT; id < tree->nodes.count; id++) {
		forest[id].parent = nodes[id].parent;
		stack_preorder_add_stack(&preorder, id, nodes[id].self);
		sample_totals_add(&edges->items[nodes[id].symbol].self, nodes[id].self);
	}
	stack_preorder_sort(&preorder);
	vec_foreach(id, &preorder.order) {
		const struct call_node *node = &nodes[*id];
		const struct subtree *subtree = &preorder.subtrees[*id];

		inclusive_totals_add(&inclusive_by_symbol[node->symbol], subtree);
		if (stack_is_root(node->parent))
			continue;

		struct call *call = intern_call(calls, nodes[node->parent].symbol, node->symbol);
		inclusive_totals_add(&call->inclusive, subtree);
	}
	for (size_t symbol = 0; symbol < edges->count; symbol++)
		edges->items[symbol].total = inclusive_by_symbol[symbol].total;
}

call_edge_table call_edges_create(const struct call_tree *tree, size_t symbol_count)
{
	call_edge_table edges = {
		.items = xcalloc(symbol_count, sizeof(*edges.items)),
		.count = symbol_count,
		.capacity = symbol_count,
	};
	struct call_table calls = {};

	sum_nodes(tree, &edges, &calls);
	vec_foreach(call, &calls.entries) {
		vec_push(&edges.items[call->callee].callers,
			 (struct call_edge){ call->caller, call->inclusive.total });
		vec_push(&edges.items[call->caller].callees,
			 (struct call_edge){ call->callee, call->inclusive.total });
	}
	vec_foreach(symbol, &edges) {
		sort_edges(&symbol->callers);
		sort_edges(&symbol->callees);
	}
	vec_free(&calls.entries);
	map_free(&calls.index_by_pair);
	return edges;
}

void call_edges_free(call_edge_table *edges)
{
	vec_foreach(symbol, edges) {
		vec_free(&symbol->callers);
		vec_free(&symbol->callees);
	}
	vec_free(edges);
}
