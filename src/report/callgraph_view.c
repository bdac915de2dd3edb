/* Prints each function between its callers and its callees. */
#include "report/callgraph_view.h"

#include <inttypes.h>

#include "analysis/call_edges.h"
#include "base/sort.h"
#include "base/string.h"

#define BLOCK_SEPARATOR \
	"-------------------------------------------------------------------------------\n"
constexpr int IMAGE_WIDTH = 24;

/* The rows that are printed for one function. */
struct block {
	struct call_edge self;
	const struct symbol_calls *calls;
};

typedef VEC(struct block) block_vec;

static int compare_blocks(const void *left_pointer, const void *right_pointer)
{
	const struct block *left = left_pointer, *right = right_pointer;
	int order = COMPARE(right->self.totals.weight, left->self.totals.weight);

	if (!order)
		order = COMPARE(right->calls->total.weight, left->calls->total.weight);
	return order ?: call_edge_compare(&left->self, &right->self);
}

static block_vec select_blocks(const struct graph_options *options, const call_edge_table *edges)
{
	block_vec blocks = {};

	vec_reserve(&blocks, edges->count);
	for (uint32_t symbol = 0; symbol < edges->count; symbol++) {
		const struct symbol_calls *calls = &edges->items[symbol];

		if (calls->total.sample_count &&
		    (!options->is_symbol_visible || options->is_symbol_visible[symbol]) &&
		    stack_weights_get_fraction(options->total_weights, calls->total) >=
			    options->threshold)
			vec_push(&blocks, (struct block){ { symbol, calls->self }, calls });
	}
	qsort(blocks.items, blocks.count, sizeof(*blocks.items), compare_blocks);
	return blocks;
}

/*
 * Returns the weights that the percentages of `edges` refer to: their sum plus `self`. The sample
 * weights of that subset are assumed to have the same relative variance as those of the profile.
 */
static struct stack_weights compute_denominator(const struct graph *graph,
						const call_edge_vec *edges,
						struct sample_totals self)
{
	const struct stack_weights *total_weights = graph->options.total_weights;
	struct stack_weights subset = { .total = self };

	if (graph->options.global_percent)
		return *total_weights;
	vec_foreach(edge, edges)
		sample_totals_add(&subset.total, edge->totals);

	double fraction = stack_weights_get_fraction(total_weights, subset.total);
	double mean_weight_ratio = fraction * (double)total_weights->total.sample_count /
				   (double)MAX(subset.total.sample_count, 1);
	subset.sum_of_squares = total_weights->sum_of_squares * fraction * mean_weight_ratio;
	return subset;
}

static void print_row(FILE *out, const struct graph *graph, const struct stack_weights *denominator,
		      struct call_edge row, const char *indent, const char *suffix)
{
	AUTO_FREE char *image = string_make_printable(graph_get_image_name(graph, row.symbol));
	AUTO_FREE char *name =
		string_make_printable(graph->symbols->entries.items[row.symbol].name);
	double fraction = stack_weights_get_fraction(denominator, row.totals);
	struct confidence_interval interval =
		stack_weights_get_confidence_interval(denominator, fraction);
	int padding = IMAGE_WIDTH - (int)string_get_display_width(image);

	/* A percentage that rounds to 100 has one decimal fewer, to keep its column's width. */
	int decimals = fraction < 0.9999995 ? 4 : 3;

	fprintf(out, "%s%-8" PRIu64 " %7.*f  ", indent, row.totals.sample_count, decimals,
		100 * fraction);

	int interval_width = fprintf(out, "%.1f-%.1f", 100 * interval.low, 100 * interval.high);
	fprintf(out, "%*s%s%*s %s%s\n", (int)strlen("100.0-100.0 ") - interval_width, "", image,
		MAX(padding, 0), "", name, suffix);
}

static void print_block(FILE *out, const struct graph *graph, const struct block *block)
{
	const call_edge_vec *callers = &block->calls->callers, *callees = &block->calls->callees;
	struct stack_weights caller_weights =
		compute_denominator(graph, callers, (struct sample_totals){});
	struct stack_weights callee_weights =
		compute_denominator(graph, callees, block->self.totals);
	size_t index = 0;

	for (size_t caller = callers->count; caller--;)
		print_row(out, graph, &caller_weights, callers->items[caller], "  ", "");
	print_row(out, graph, graph->options.total_weights, block->self, "", "");
	while (index < callees->count &&
	       call_edge_compare(&callees->items[index], &block->self) < 0)
		print_row(out, graph, &callee_weights, callees->items[index++], "  ", "");
	print_row(out, graph, &callee_weights, block->self, "  ", " [self]");
	while (index < callees->count)
		print_row(out, graph, &callee_weights, callees->items[index++], "  ", "");
	fputs(BLOCK_SEPARATOR, out);
}

static void write_json_edges(const struct graph *graph, struct json_writer *json, const char *key,
			     const call_edge_vec *edges)
{
	json_begin_array(json, key);
	vec_foreach(edge, edges) {
		json_begin_object(json, nullptr);
		graph_write_json_symbol(graph, json, edge->symbol);
		graph_write_json_totals(graph, json, "samples", edge->totals);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_json_block(const struct graph *graph, struct json_writer *json,
			     const struct block *block)
{
	json_begin_object(json, nullptr);
	graph_write_json_symbol(graph, json, block->self.symbol);
	graph_write_json_totals(graph, json, "self", block->calls->self);
	graph_write_json_totals(graph, json, "total", block->calls->total);
	write_json_edges(graph, json, "callers", &block->calls->callers);
	write_json_edges(graph, json, "callees", &block->calls->callees);
	json_end_object(json);
}

void callgraph_print(FILE *out, const struct profile *profile, const struct stack_weights *weights,
		     const struct display_symbol_table *symbols,
		     const struct graph_options *options)
{
	struct graph graph = graph_create(profile, weights, symbols, options);
	AUTO_CALL_TREE struct call_tree tree =
		call_tree_create(profile, weights, symbols->symbol_by_function.items);
	AUTO_CALL_EDGES call_edge_table edges = call_edges_create(&tree, symbols->entries.count);
	AUTO_VEC(block_vec) blocks = select_blocks(&graph.options, &edges);
	size_t block_count = MIN(blocks.count, graph.options.limit);

	if (options->json) {
		struct json_writer json = report_begin_json(out, profile, weights);

		json_begin_array(&json, "symbols");
		for (size_t index = 0; index < block_count; index++)
			write_json_block(&graph, &json, &blocks.items[index]);
		json_end_array(&json);
		json_end_document(&json);
		return;
	}
	fprintf(out, "samples  %%        95%% CI      %-*s symbol name\n" BLOCK_SEPARATOR,
		IMAGE_WIDTH, "image name");
	for (size_t index = 0; index < block_count; index++)
		print_block(out, &graph, &blocks.items[index]);
	if (block_count < blocks.count)
		fprintf(out, "... and %zu more; --limit 0 shows all\n", blocks.count - block_count);
}
