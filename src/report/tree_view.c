/* Prints the call tree as an indented table or as JSON. */
#include "report/tree_view.h"

#include <inttypes.h>

#include "analysis/tree_rows.h"
#include "report/table.h"

/* At this depth the indentation restarts, after a prefix with the number of omitted levels. */
constexpr uint32_t MAX_INDENT_LEVELS = 32;

static const char *get_row_name(const struct graph *graph, const struct call_tree *tree,
				const struct tree_row *row)
{
	uint32_t symbol = stack_is_root(row->node) ? graph->symbols->symbol_by_root[row->node]
						   : tree->nodes.items[row->node].symbol;

	return graph->symbols->entries.items[symbol].name;
}

static const char *get_row_image(const struct graph *graph, const struct call_tree *tree,
				 const struct tree_row *row)
{
	return stack_is_root(row->node)
		       ? ""
		       : graph_get_image_name(graph, tree->nodes.items[row->node].symbol);
}

static void add_text_row(struct table *table, const struct graph *graph,
			 const struct call_tree *tree, const struct tree_row *row)
{
	const struct stack_weights *total_weights = graph->options.total_weights;
	double fraction = stack_weights_get_fraction(total_weights, row->total);
	struct confidence_interval interval =
		stack_weights_get_confidence_interval(total_weights, fraction);
	uint32_t indent_level = row->depth % MAX_INDENT_LEVELS;
	const char *name = get_row_name(graph, tree, row);
	char depth_prefix[16] = "";

	if (indent_level < row->depth)
		snprintf(depth_prefix, sizeof(depth_prefix), "+%" PRIu32 " ",
			 row->depth - indent_level);
	table_add_cell(table, "%.2f%%", 100 * fraction);
	table_add_cell(table, "%.1f-%.1f", 100 * interval.low, 100 * interval.high);
	if (row->self.sample_count)
		table_add_cell(table, "%.2f%%",
			       100 * stack_weights_get_fraction(total_weights, row->self));
	else
		table_add_empty_cell(table);
	table_add_cell(table, "%" PRIu64, row->total.sample_count);
	table_add_cell(table, "%s", get_row_image(graph, tree, row));
	table_add_cell(table, "%s%*s%s%s", depth_prefix, 2 * (int)indent_level, "", name,
		       row->has_omitted_callers ? " [more callers]" : "");
}

static void write_json_row(struct json_writer *json, const struct graph *graph,
			   const struct call_tree *tree, const struct tree_row *row)
{
	const char *name = get_row_name(graph, tree, row);

	json_begin_object(json, nullptr);
	json_write_string(json, "symbol", name);
	json_write_string(json, "image", get_row_image(graph, tree, row));
	json_write_u64(json, "depth", row->depth);
	json_write_u64(json, "self", row->self.sample_count);
	graph_write_json_totals(graph, json, "total", row->total);
	if (row->has_omitted_callers)
		json_write_boolean(json, "more_callers", true);
	json_end_object(json);
}

static void print_text(FILE *out, const struct graph *graph, const struct call_tree *tree,
		       const tree_row_vec *rows)
{
	static const struct table_column columns[] = {
		{ .title = "total", .align_right = true, .style = TEXT_STYLE_BOLD },
		{ .title = "95% CI", .align_right = true, .style = TEXT_STYLE_DIM },
		{ .title = "self", .align_right = true },
		{ .title = "samples", .align_right = true },
		{ .title = "image", .style = TEXT_STYLE_DIM },
		{ .title = "symbol" },
	};
	struct table table = table_create(columns, ARRAY_SIZE(columns));

	for (size_t index = 0; index < MIN(rows->count, graph->options.limit); index++)
		add_text_row(&table, graph, tree, &rows->items[index]);
	table_finish(&table, out);
	if (rows->count > graph->options.limit)
		fputs("... and more; --limit 0 shows all\n", out);
}

void tree_print(FILE *out, const struct profile *profile, const struct stack_weights *weights,
		const struct display_symbol_table *symbols, const struct graph_options *options)
{
	struct graph graph = graph_create(profile, weights, symbols, options);
	AUTO_CALL_TREE struct call_tree tree =
		call_tree_create(profile, weights, symbols->symbol_by_function.items);
	struct tree_request request = {
		.is_inverted = options->inverted,
		.total_weights = graph.options.total_weights,
		.threshold = options->threshold,
		.limit = graph.options.limit,
	};

	/* The text output needs one extra row to detect that rows were omitted. */
	if (!options->json && request.limit < SIZE_MAX)
		request.limit++;

	if (options->is_symbol_visible)
		call_tree_filter_leaves(&tree, options->is_symbol_visible);

	AUTO_VEC(tree_row_vec) rows = tree_rows_create(&tree, &request);
	if (!options->json) {
		print_text(out, &graph, &tree, &rows);
		return;
	}

	struct json_writer json = report_begin_json(out, profile, weights);
	json_begin_array(&json, "tree");
	vec_foreach(row, &rows)
		write_json_row(&json, &graph, &tree, row);
	json_end_array(&json);
	json_end_document(&json);
}
