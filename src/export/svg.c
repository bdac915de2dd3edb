/* Writes a flame graph as an SVG image. Each box is a nested svg element, which clips its label. */
#include <inttypes.h>

#include "base/string.h"
#include "export/export_tree.h"

static const char flame_script[] = {
#embed "svg/flame.js" suffix(, 0)
};

constexpr int IMAGE_WIDTH_PX = 1200;
constexpr int BOX_HEIGHT_PX = 17;
constexpr int TITLE_HEIGHT_PX = 34;
constexpr double MIN_BOX_WIDTH_PX = 0.3;
constexpr double MIN_LABELED_BOX_WIDTH_PX = 12;
constexpr unsigned HUE_VARIANT_COUNT = 19;

struct box {
	const char *name;
	uint32_t node, depth;
	double left, width; /* fractions of the image width */
};

struct flame_graph {
	const struct export_request *request;
	struct export_tree tree;
	VEC(struct box) boxes; /* in breadth-first order */
};

static void write_escaped_text(const char *printable, FILE *out)
{
	for (; *printable; printable++) {
		if (strchr("<>&", *printable))
			fprintf(out, "&#%d;", *printable);
		else
			fputc_unlocked(*printable, out);
	}
}

static void add_box(struct flame_graph *graph, uint32_t node_id, uint32_t depth)
{
	const struct call_node *node = &graph->tree.calls.nodes.items[node_id];
	double width = stack_weights_get_fraction(graph->request->weights, node->total);

	if (width >= MIN_BOX_WIDTH_PX / IMAGE_WIDTH_PX)
		vec_push(&graph->boxes,
			 (struct box){ .name = graph->tree.symbols.entries.items[node->symbol].name,
				       .node = node_id,
				       .depth = depth,
				       .width = width });
}

static int compare_by_name(const void *first, const void *second)
{
	const struct box *first_box = first, *second_box = second;

	return strcmp(first_box->name, second_box->name)
		       ?: COMPARE(first_box->node, second_box->node);
}

static void add_children(struct flame_graph *graph, struct box parent)
{
	const struct call_node *nodes = graph->tree.calls.nodes.items;
	size_t first_index = graph->boxes.count;

	for (uint32_t child = nodes[parent.node].first_child; child;
	     child = nodes[child].next_sibling)
		add_box(graph, child, parent.depth + 1);
	/* The roots of truncated stacks are drawn as children of the "all" box. */
	for (uint32_t root = STACK_TERMINATION_UNVERIFIED + 1;
	     !parent.depth && root < STACK_ROOT_COUNT; root++)
		add_box(graph, root, 1);
	qsort(graph->boxes.items + first_index, graph->boxes.count - first_index,
	      sizeof(struct box), compare_by_name);
	for (size_t i = first_index; i < graph->boxes.count; i++) {
		graph->boxes.items[i].left = parent.left;
		parent.left += graph->boxes.items[i].width;
	}
}

/*
 * Writes the fill color. As in the HTML viewer, the image kind selects the hue, and a hash of the
 * name varies it to distinguish adjacent boxes.
 */
static void write_color(const struct flame_graph *graph, const struct box *box, FILE *out)
{
	static const unsigned hues[IMAGE_KIND_COUNT] = { [IMAGE_ELF] = 23,
							 [IMAGE_KERNEL] = 259,
							 [IMAGE_JIT] = 103 };
	uint32_t symbol = graph->tree.calls.nodes.items[box->node].symbol;
	uint32_t image = box->depth ? graph->tree.symbols.entries.items[symbol].image : 0;
	unsigned hue = hues[graph->request->profile->images.items[image].kind];

	fprintf(out, "hsl(%u,%d%%,72%%)",
		hue + (unsigned)(hash_from_bytes(box->name, strlen(box->name)) % HUE_VARIANT_COUNT),
		hue ? 75 : 0);
}

static void write_box(const struct flame_graph *graph, const struct box *box, unsigned bottom_px,
		      FILE *out)
{
	const struct stack_weights *weights = graph->request->weights;
	struct sample_totals totals =
		box->depth ? graph->tree.calls.nodes.items[box->node].total : weights->total;
	struct confidence_interval interval =
		stack_weights_get_confidence_interval(weights, box->width);

	fprintf(out, "<svg x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\"><title>",
		100 * box->left, bottom_px - BOX_HEIGHT_PX * (box->depth + 1), 100 * box->width,
		BOX_HEIGHT_PX - 1);
	write_escaped_text(box->name, out);
	fprintf(out,
		" (%" PRIu64 " samples, %.2f%%; 95%%: %.1f-%.1f)</title><rect width=\"100%%\" "
		"height=\"100%%\" fill=\"",
		totals.sample_count, 100 * box->width, 100 * interval.low, 100 * interval.high);
	write_color(graph, box, out);
	fputs("\"/><text x=\"3\" y=\"12\">", out);
	write_escaped_text(box->width * IMAGE_WIDTH_PX > MIN_LABELED_BOX_WIDTH_PX ? box->name : "",
			   out);
	fputs("</text></svg>\n", out);
}

struct error *export_write_svg(const struct export_request *request, FILE *out)
{
	struct flame_graph graph = { .request = request, .tree = export_tree_create(request) };
	AUTO_FREE char *title = string_make_printable(profile_get_title(request->profile));

	vec_push(&graph.boxes,
		 (struct box){ .name = "all", .node = STACK_TERMINATION_ROOT, .width = 1 });
	for (size_t i = 0; i < graph.boxes.count; i++)
		add_children(&graph, graph.boxes.items[i]);

	unsigned height_px =
		TITLE_HEIGHT_PX + BOX_HEIGHT_PX * (vec_get_last(&graph.boxes)->depth + 1);
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		"font-family=\"sans-serif\" font-size=\"12\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n<text x=\"4\" y=\"20\" "
		"font-size=\"15\">",
		IMAGE_WIDTH_PX, height_px);
	write_escaped_text(title, out);
	fputs("</text>\n<style>g rect { stroke: white; stroke-width: 0.4 }</style>\n<g "
	      "cursor=\"pointer\">\n",
	      out);
	vec_foreach(box, &graph.boxes)
		write_box(&graph, box, height_px, out);
	fprintf(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_script);
	vec_free(&graph.boxes);
	export_tree_free(&graph.tree);
	return nullptr;
}
