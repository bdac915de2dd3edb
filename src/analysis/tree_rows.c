/* Flattens a call tree, or its inverse, to rows in display order. */
#include "analysis/tree_rows.h"

#include "base/sort.h"

struct pending_row {
	struct tree_row row;
	/* In an inverted tree, the range of `builder.cursors` that the row represents. */
	size_t first_cursor, cursor_count;
};

struct builder {
	const struct call_node *nodes;
	const struct tree_request *request;
	/* A stack whose top is the next row to emit. */
	VEC(struct pending_row) pending_rows;
	/*
	 * In an inverted tree, one cursor for each leaf, which moves toward the root. The value
	 * packs the leaf and the cursor's current node. The key identifies that node's symbol.
	 */
	u64_pair_vec cursors;
};

static void push_if_visible(struct builder *builder, struct pending_row item)
{
	if (item.row.total.sample_count &&
	    stack_weights_get_fraction(builder->request->total_weights, item.row.total) >=
		    builder->request->threshold)
		vec_push(&builder->pending_rows, item);
}

static void push_node(struct builder *builder, uint32_t id, uint32_t depth)
{
	const struct call_node *node = &builder->nodes[id];

	push_if_visible(builder, (struct pending_row){ .row = { .node = id,
								.depth = depth,
								.self = node->self,
								.total = node->total } });
}

static void push_children(struct builder *builder, uint32_t parent, uint32_t depth)
{
	for (uint32_t id = builder->nodes[parent].first_child; id;
	     id = builder->nodes[id].next_sibling)
		push_node(builder, id, depth);
}

static struct u64_pair make_cursor(const struct builder *builder, uint32_t leaf, uint32_t node)
{
	uint64_t sort_key =
		stack_is_root(node) ? node : STACK_ROOT_COUNT + builder->nodes[node].symbol;

	return (struct u64_pair){ sort_key, (uint64_t)leaf << 32 | node };
}

/*
 * Pushes a row for each distinct symbol in a range of cursors. The root of complete stacks has no
 * row.
 */
static void push_cursor_groups(struct builder *builder, size_t first_cursor, size_t cursor_count,
			       uint32_t depth)
{
	struct u64_pair *cursors = builder->cursors.items;

	u64_pairs_sort(cursors + first_cursor, cursor_count);
	for (size_t index = first_cursor; index < first_cursor + cursor_count;) {
		struct pending_row group = {
			.row = { .node = (uint32_t)cursors[index].value, .depth = depth },
			.first_cursor = index,
		};

		for (; index < first_cursor + cursor_count &&
		       cursors[index].key == cursors[group.first_cursor].key;
		     index++)
			sample_totals_add(&group.row.total,
					  builder->nodes[cursors[index].value >> 32].self);
		group.cursor_count = index - group.first_cursor;
		if (!depth)
			group.row.self = group.row.total;
		if (group.row.node != STACK_TERMINATION_ROOT)
			push_if_visible(builder, group);
	}
}

static void push_callers(struct builder *builder, const struct pending_row *item)
{
	for (size_t index = item->first_cursor; index < item->first_cursor + item->cursor_count;
	     index++) {
		struct u64_pair *cursor = &builder->cursors.items[index];

		*cursor = make_cursor(builder, cursor->value >> 32,
				      builder->nodes[(uint32_t)cursor->value].parent);
	}
	push_cursor_groups(builder, item->first_cursor, item->cursor_count, item->row.depth + 1);
}

static void push_top_level(struct builder *builder, size_t node_count)
{
	if (!builder->request->is_inverted) {
		push_children(builder, STACK_TERMINATION_ROOT, 0);
		for (uint32_t root = 0; root < STACK_TERMINATION_COUNT; root++) {
			if (stack_termination_is_truncated(root))
				push_node(builder, root, 0);
		}
		return;
	}
	vec_reserve(&builder->cursors, 1);
	for (uint32_t id = STACK_ROOT_COUNT; id < node_count; id++) {
		if (builder->nodes[id].self.sample_count)
			vec_push(&builder->cursors, make_cursor(builder, id, id));
	}
	push_cursor_groups(builder, 0, builder->cursors.count, 0);
}

/* Sorts by ascending weight, so that the row with the largest weight is popped first. */
static int compare_ascending(const void *left_pointer, const void *right_pointer)
{
	const struct pending_row *left = left_pointer, *right = right_pointer;

	return sample_totals_compare_descending(right->row.total, left->row.total)
		       ?: COMPARE(right->row.node, left->row.node);
}

tree_row_vec tree_rows_create(const struct call_tree *tree, const struct tree_request *request)
{
	struct builder builder = { .nodes = tree->nodes.items, .request = request };
	tree_row_vec rows = {};
	size_t sorted_count = 0;

	push_top_level(&builder, tree->nodes.count);
	while (builder.pending_rows.count && rows.count < request->limit) {
		qsort(builder.pending_rows.items + sorted_count,
		      builder.pending_rows.count - sorted_count, sizeof(struct pending_row),
		      compare_ascending);
		sorted_count = --builder.pending_rows.count;

		struct pending_row item = builder.pending_rows.items[sorted_count];
		if (!request->is_inverted)
			push_children(&builder, item.row.node, item.row.depth + 1);
		else if (!stack_is_root(item.row.node))
			push_callers(&builder, &item);
		if (request->is_inverted && item.row.depth + 1 == MAX_INVERTED_DEPTH) {
			item.row.has_omitted_callers = builder.pending_rows.count > sorted_count;
			builder.pending_rows.count = sorted_count;
		}
		vec_push(&rows, item.row);
	}
	vec_free(&builder.pending_rows);
	vec_free(&builder.cursors);
	return rows;
}
