/* Writes speedscope's native format, with one sampled profile for each thread. */
#include "base/json.h"
#include "export/export_tree.h"
#include "export/thread_rows.h"

/* Writes the symbols from the root to `node` as an array. `scratch` is reused between calls. */
static void write_stack(struct json_writer *json, const struct export_tree *tree, uint32_t node,
			u32_vec *scratch)
{
	scratch->count = 0;
	for (; export_tree_is_frame(tree, node); node = tree->calls.nodes.items[node].parent)
		vec_push(scratch, tree->calls.nodes.items[node].symbol);
	for (size_t i = 0; i < scratch->count / 2; i++) {
		uint32_t symbol = scratch->items[i];

		scratch->items[i] = scratch->items[scratch->count - 1 - i];
		scratch->items[scratch->count - 1 - i] = symbol;
	}
	json_write_u32_array(json, nullptr, scratch->items, scratch->count);
}

/*
 * Writes the samples in `rows` and their weights. Each sample repeats its complete stack, so
 * consecutive samples with the same stack are merged.
 */
static void write_samples(struct json_writer *json, const struct export_request *request,
			  const struct export_tree *tree, const u32_vec *rows)
{
	const struct sample_table *samples = &request->profile->samples;
	AUTO_VEC(u64_vec) weights = {};
	AUTO_VEC(u32_vec) scratch = {};
	uint32_t previous_node = NO_ID;

	json_begin_array(json, "samples");
	vec_foreach(row, rows) {
		uint32_t node = tree->calls.node_by_stack[samples->stack[*row]];

		if (node != previous_node) {
			write_stack(json, tree, node, &scratch);
			vec_push(&weights, 0);
			previous_node = node;
		}
		*vec_get_last(&weights) += export_get_value(
			request, stack_weights_get_row_totals(request->weights, samples, *row));
	}
	json_end_array(json);

	json_begin_array(json, "weights");
	vec_foreach(weight, &weights)
		json_write_u64(json, nullptr, *weight);
	json_end_array(json);
}

static void write_frames(struct json_writer *json, const struct export_symbols *symbols)
{
	json_begin_array(json, "frames");
	vec_foreach(symbol, &symbols->entries) {
		json_begin_object(json, nullptr);
		json_write_string(json, "name", symbol->name);
		if (*symbol->file)
			json_write_string(json, "file", symbol->file);
		json_end_object(json);
	}
	json_end_array(json);
}

struct error *export_write_speedscope(const struct export_request *request, FILE *out)
{
	AUTO_EXPORT_TREE struct export_tree tree = export_tree_create(request);
	AUTO(thread_list_free) thread_list threads = thread_list_create(request);
	struct json_writer json = json_begin_document(out, JSON_STYLE_COMPACT);

	json_write_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_write_string(&json, "exporter", "sonde " SONDE_VERSION);
	json_write_string(&json, "name", profile_get_title(request->profile));
	json_begin_object(&json, "shared");
	write_frames(&json, &tree.symbols);
	json_end_object(&json);

	json_begin_array(&json, "profiles");
	vec_foreach(entry, &threads) {
		AUTO_FREE char *name = profile_format_thread_label(entry->thread);

		json_begin_object(&json, nullptr);
		json_write_string(&json, "type", "sampled");
		json_write_string(&json, "name", name);
		json_write_string(&json, "unit",
				  request->weight == EXPORT_WEIGHT_TIME ? "nanoseconds" : "none");
		json_write_u64(&json, "startValue", 0);
		json_write_u64(&json, "endValue", export_get_value(request, entry->total));
		write_samples(&json, request, &tree, &entry->rows);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_document(&json);
	return nullptr;
}
