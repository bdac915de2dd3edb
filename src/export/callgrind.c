/* Writes Callgrind's format. Sampling cannot count calls, so a call count is a sample count. */
#include <inttypes.h>

#include "analysis/call_edges.h"
#include "base/map.h"
#include "base/string.h"
#include "export/export_tree.h"

/*
 * A source line within a function. The call tree of this exporter has sites in place of symbols.
 */
struct site {
	uint32_t symbol, line;
};

/* The kinds of name that the format compresses, each with its own numbering. */
enum name_kind { NAME_KIND_OBJECT, NAME_KIND_FILE, NAME_KIND_FUNCTION, NAME_KIND_COUNT };

struct callgrind_writer {
	const struct export_request *request;
	FILE *out;
	struct export_symbols symbols;
	VEC(struct site) sites;
	struct map site_ids;			    /* the index in `sites` */
	struct string_table names[NAME_KIND_COUNT]; /* the names that have been written */
};

static uint32_t intern_site(struct callgrind_writer *writer, struct site site)
{
	uint64_t key = bits_pack_u32_pair(site.symbol, site.line);

	if (!map_contains(&writer->site_ids, key)) {
		map_put_id(&writer->site_ids, key, writer->sites.count);
		vec_push(&writer->sites, site);
	}
	return map_get_id(&writer->site_ids, key);
}

static struct call_tree create_site_tree(struct callgrind_writer *writer)
{
	const struct profile_symbols *profile_symbols = writer->request->profile->symbols;
	AUTO_VEC(u32_vec) site_by_frame = {};

	intern_site(writer, (struct site){ .symbol = SYMBOL_NO_FRAMES });
	vec_foreach(frame, &profile_symbols->frames) {
		uint32_t symbol = writer->symbols.symbol_by_function.items[frame->function];
		/* A line number in another file would be attributed to the file of the symbol. */
		bool is_in_symbol_file =
			strcmp(string_table_get(&profile_symbols->strings, frame->file),
			       writer->symbols.entries.items[symbol].file) == 0;
		uint32_t line = is_in_symbol_file ? frame->line : 0;

		vec_push(&site_by_frame, intern_site(writer, (struct site){ symbol, line }));
	}
	return call_tree_create_by_frame(writer->request->profile, writer->request->weights,
					 site_by_frame.items);
}

/* Writes "PREFIXKEY=(ID) NAME" at the first use of `name`, and only "PREFIXKEY=(ID)" afterward. */
static void write_name(struct callgrind_writer *writer, const char *prefix, enum name_kind kind,
		       const char *name)
{
	static const char *const keys[] = { [NAME_KIND_OBJECT] = "ob",
					    [NAME_KIND_FILE] = "fl",
					    [NAME_KIND_FUNCTION] = "fn" };
	const char *text = *name ? name : "???";
	size_t next_id = string_table_get_count(&writer->names[kind]);
	uint32_t name_id = string_table_intern(&writer->names[kind], text);
	bool is_new = name_id == next_id;

	fprintf(writer->out, "%s%s=(%" PRIu32 ")%s%s\n", prefix, keys[kind], name_id,
		is_new ? " " : "", is_new ? text : "");
}

/* `prefix` is "" for the function that has the costs, or "c" for a callee. */
static void write_function(struct callgrind_writer *writer, const char *prefix, uint32_t symbol_id)
{
	const struct export_symbol *symbol = &writer->symbols.entries.items[symbol_id];
	AUTO_FREE char *image_path =
		string_make_printable(writer->request->profile->images.items[symbol->image].path);

	write_name(writer, prefix, NAME_KIND_OBJECT, image_path);
	write_name(writer, prefix, NAME_KIND_FILE, symbol->file);
	write_name(writer, prefix, NAME_KIND_FUNCTION, symbol->name);
}

static void write_cost(const struct callgrind_writer *writer, uint32_t line,
		       struct sample_totals cost)
{
	fprintf(writer->out, "%" PRIu32 " %" PRIu64 " %" PRIu64 "\n", line, cost.sample_count,
		cost.weight);
}

static void write_call(struct callgrind_writer *writer, uint32_t line, uint32_t callee,
		       struct sample_totals cost)
{
	write_function(writer, "c", writer->sites.items[callee].symbol);
	fprintf(writer->out, "calls=%" PRIu64 " %" PRIu32 "\n", cost.sample_count,
		writer->sites.items[callee].line);
	write_cost(writer, line, cost);
}

static void write_sites(struct callgrind_writer *writer, const struct call_tree *tree)
{
	AUTO_CALL_EDGES call_edge_table edges = call_edges_create(tree, writer->sites.count);

	for (size_t site_id = 0; site_id < edges.count; site_id++) {
		const struct symbol_calls *calls = &edges.items[site_id];
		struct site site = writer->sites.items[site_id];

		if (!calls->total.sample_count)
			continue;
		write_function(writer, "", site.symbol);
		if (calls->self.sample_count)
			write_cost(writer, site.line, calls->self);
		vec_foreach(callee, &calls->callees)
			write_call(writer, site.line, callee->symbol, callee->totals);
	}
}

static void write_truncated_roots(struct callgrind_writer *writer, const struct call_node *nodes)
{
	for (uint32_t root = STACK_TERMINATION_UNVERIFIED + 1; root < STACK_ROOT_COUNT; root++) {
		for (uint32_t child = nodes[root].first_child; child;
		     child = nodes[child].next_sibling) {
			write_function(writer, "", writer->symbols.symbol_by_root[root]);
			write_call(writer, 0, nodes[child].symbol, nodes[child].total);
		}
	}
}

static void write_header(const struct export_request *request, FILE *out)
{
	const struct profile_event *event = export_get_event(request);
	AUTO_FREE char *title = string_make_printable(profile_get_title(request->profile));
	AUTO_FREE char *name = string_make_printable(event->name);
	const char *unit = event->flags & PROFILE_EVENT_FLAG_TIME ? "Nanoseconds" : "Events";

	fprintf(out,
		"# callgrind format\nversion: 1\ncreator: sonde " SONDE_VERSION "\ncmd: %s\n"
		"desc: Event: %s\npositions: line\nevents: Samples %s\nsummary: %" PRIu64
		" %" PRIu64 "\n\n",
		title, name, unit, request->weights->total.sample_count,
		request->weights->total.weight);
}

struct error *export_write_callgrind(const struct export_request *request, FILE *out)
{
	struct callgrind_writer writer = { .request = request,
					   .out = out,
					   .symbols = export_symbols_create(request->profile) };
	AUTO_CALL_TREE struct call_tree tree = create_site_tree(&writer);

	write_header(request, out);
	write_sites(&writer, &tree);
	write_truncated_roots(&writer, tree.nodes.items);

	export_symbols_free(&writer.symbols);
	vec_free(&writer.sites);
	map_free(&writer.site_ids);
	for (size_t kind = 0; kind < ARRAY_SIZE(writer.names); kind++)
		string_table_free(&writer.names[kind]);
	return nullptr;
}
