/* Serializes a viewer as one HTML document, with its style sheet, scripts and data embedded. */
#include <inttypes.h>

#include "base/base64.h"
#include "base/deflate.h"
#include "base/json.h"
#include "base/string.h"
#include "export/html.h"

static const char viewer_html[] = {
#embed "viewer.html" suffix(, 0)
};
static const char viewer_css[] = {
#embed "viewer.css" suffix(, 0)
};

struct es_module {
	/* The name by which other modules import this one; web/package.json maps it to web/src. */
	const char *specifier;
	const char *source;
};

// clang-format off
static const struct es_module modules[] = {
	{ "#actions.js", (const char[]){
#embed "src/actions.js" suffix(, 0)
	} },
	{ "#app.js", (const char[]){
#embed "src/app.js" suffix(, 0)
	} },
	{ "#main.js", (const char[]){
#embed "src/main.js" suffix(, 0)
	} },
	{ "#model/aggregate.js", (const char[]){
#embed "src/model/aggregate.js" suffix(, 0)
	} },
	{ "#model/decode.js", (const char[]){
#embed "src/model/decode.js" suffix(, 0)
	} },
	{ "#model/flame_tree.js", (const char[]){
#embed "src/model/flame_tree.js" suffix(, 0)
	} },
	{ "#model/frame.js", (const char[]){
#embed "src/model/frame.js" suffix(, 0)
	} },
	{ "#model/search.js", (const char[]){
#embed "src/model/search.js" suffix(, 0)
	} },
	{ "#model/statistics.js", (const char[]){
#embed "src/model/statistics.js" suffix(, 0)
	} },
	{ "#state.js", (const char[]){
#embed "src/state.js" suffix(, 0)
	} },
	{ "#util/canvas.js", (const char[]){
#embed "src/util/canvas.js" suffix(, 0)
	} },
	{ "#util/color.js", (const char[]){
#embed "src/util/color.js" suffix(, 0)
	} },
	{ "#util/dom.js", (const char[]){
#embed "src/util/dom.js" suffix(, 0)
	} },
	{ "#util/format.js", (const char[]){
#embed "src/util/format.js" suffix(, 0)
	} },
	{ "#util/memoize.js", (const char[]){
#embed "src/util/memoize.js" suffix(, 0)
	} },
	{ "#views/controls.js", (const char[]){
#embed "src/views/controls.js" suffix(, 0)
	} },
	{ "#views/details.js", (const char[]){
#embed "src/views/details.js" suffix(, 0)
	} },
	{ "#views/flame_graph.js", (const char[]){
#embed "src/views/flame_graph.js" suffix(, 0)
	} },
	{ "#views/function_table.js", (const char[]){
#embed "src/views/function_table.js" suffix(, 0)
	} },
	{ "#views/table_cells.js", (const char[]){
#embed "src/views/table_cells.js" suffix(, 0)
	} },
	{ "#views/timeline.js", (const char[]){
#embed "src/views/timeline.js" suffix(, 0)
	} },
};
// clang-format on

enum element_type : uint8_t { ELEMENT_UINT8, ELEMENT_UINT16, ELEMENT_UINT32, ELEMENT_FLOAT32 };

static const struct {
	const char *name;
	size_t size_bytes;
} element_types[] = {
	[ELEMENT_UINT8] = { "uint8", 1 },
	[ELEMENT_UINT16] = { "uint16", 2 },
	[ELEMENT_UINT32] = { "uint32", 4 },
	[ELEMENT_FLOAT32] = { "float32", 4 },
};

struct column_schema {
	const char *name;
	enum element_type type;
	/* For an enum column, the name of each value, followed by nullptr. */
	const char *const *labels;
};

static const char *const symbol_kind_labels[VIEWER_SYMBOL_KIND_COUNT + 1] = {
	[VIEWER_SYMBOL_NATIVE] = "native",
	[VIEWER_SYMBOL_KERNEL] = "kernel",
	[VIEWER_SYMBOL_JIT] = "jit",
	[VIEWER_SYMBOL_TRUNCATION] = "truncation",
};
static const char *const time_kind_labels[VIEWER_TIME_KIND_COUNT + 1] = {
	[VIEWER_TIME_ON_CPU] = "onCpu",
	[VIEWER_TIME_BLOCKED] = "blocked",
	[VIEWER_TIME_RUNNABLE] = "runnable",
};
static const char *const side_labels[DIFF_SIDE_COUNT + 1] = {
	[DIFF_BEFORE] = "before",
	[DIFF_AFTER] = "after",
};

static const struct column_schema column_schemas[VIEWER_COLUMN_COUNT] = {
	[VIEWER_COLUMN_SYMBOL_IMAGE] = { .name = "symbol.image", .type = ELEMENT_UINT32 },
	[VIEWER_COLUMN_SYMBOL_KIND] = { .name = "symbol.kind",
					.type = ELEMENT_UINT8,
					.labels = symbol_kind_labels },
	[VIEWER_COLUMN_NODE_PARENT] = { .name = "node.parent", .type = ELEMENT_UINT32 },
	[VIEWER_COLUMN_NODE_FRAME] = { .name = "node.frame", .type = ELEMENT_UINT32 },
	[VIEWER_COLUMN_ROW_NODE] = { .name = "row.node", .type = ELEMENT_UINT32 },
	[VIEWER_COLUMN_ROW_THREAD] = { .name = "row.thread", .type = ELEMENT_UINT32 },
	[VIEWER_COLUMN_ROW_LINE] = { .name = "row.line", .type = ELEMENT_UINT32 },
	[VIEWER_COLUMN_ROW_TIME_KIND] = { .name = "row.timeKind",
					  .type = ELEMENT_UINT8,
					  .labels = time_kind_labels },
	[VIEWER_COLUMN_ROW_SIDE] = { .name = "row.side",
				     .type = ELEMENT_UINT8,
				     .labels = side_labels },
	[VIEWER_COLUMN_ROW_TIME_STEP] = { .name = "row.timeStep", .type = ELEMENT_UINT16 },
	[VIEWER_COLUMN_ROW_SAMPLE_COUNT] = { .name = "row.sampleCount", .type = ELEMENT_FLOAT32 },
	[VIEWER_COLUMN_ROW_WEIGHT] = { .name = "row.weight", .type = ELEMENT_FLOAT32 },
};

/* Appends `values` to `buffer` as little-endian elements of `element_size` bytes. Pads the buffer
 * to a multiple of 4 bytes, because a JavaScript typed array needs an aligned offset. */
static void append_column(byte_vec *buffer, const u32_vec *values, size_t element_size)
{
	uint8_t *destination = vec_extend(buffer, values->count * element_size);

	for (size_t index = 0; index < values->count; index++) {
		uint32_t value = values->items[index];

		for (size_t byte = 0; byte < element_size; byte++)
			*destination++ = value >> (8 * byte);
	}
	while (buffer->count % sizeof(uint32_t) != 0)
		vec_push(buffer, 0);
}

static void describe_column(struct json_writer *json, const struct column_schema *schema,
			    size_t offset_bytes, size_t element_count)
{
	json_begin_object(json, nullptr);
	json_write_string(json, "name", schema->name);
	json_write_string(json, "type", element_types[schema->type].name);
	json_write_u64(json, "offset", offset_bytes);
	json_write_u64(json, "length", element_count);
	if (schema->labels) {
		json_begin_array(json, "labels");
		for (const char *const *label = schema->labels; *label; label++)
			json_write_string(json, nullptr, *label);
		json_end_array(json);
	}
	json_end_object(json);
}

/* Writes the directory of the columns of `page` to `json`, and returns their data, compressed and
 * encoded as base64. The caller frees the result. */
static char *encode_columns(struct json_writer *json, const struct viewer *page)
{
	AUTO_VEC(byte_vec) buffer = {};

	json_begin_array(json, "columns");
	for (size_t column = 0; column < VIEWER_COLUMN_COUNT; column++) {
		const struct column_schema *schema = &column_schemas[column];
		const u32_vec *values = &page->columns[column];

		describe_column(json, schema, buffer.count, values->count);
		append_column(&buffer, values, element_types[schema->type].size_bytes);
	}
	json_end_array(json);

	AUTO_VEC(byte_vec) compressed =
		deflate_compress(DEFLATE_ZLIB, DEFLATE_LEVEL_FASTEST, buffer.items, buffer.count);
	return base64_encode(compressed.items, compressed.count);
}

/* Begins a JSON document in a script element with the given `attributes`. */
static struct json_writer begin_json_script(const char *attributes, FILE *out)
{
	fprintf(out, "<script %s>", attributes);
	return json_begin_document(out, JSON_STYLE_HTML_SCRIPT);
}

static void end_json_script(struct json_writer *json, FILE *out)
{
	json_end_document(json);
	fputs("</script>\n", out);
}

static void write_strings(struct json_writer *json, const char *key, const string_ref_vec *strings)
{
	json_begin_array(json, key);
	vec_foreach(string, strings)
		json_write_string(json, nullptr, *string);
	json_end_array(json);
}

static void write_lines(struct json_writer *json, const struct viewer *page)
{
	json_begin_array(json, "lines");
	vec_foreach(line, &page->lines) {
		json_begin_object(json, nullptr);
		json_write_u64(json, "symbol", line->symbol);
		json_write_string(json, "label", line->label);
		json_write_string(json, "text", line->text);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_changes(struct json_writer *json, const struct viewer *page)
{
	json_begin_object(json, "changes");
	vec_foreach(change, &page->changes) {
		AUTO_FREE char *key = xasprintf("%" PRIu32, change->symbol);

		json_begin_object(json, key);
		json_write_string(json, "direction",
				  change->has_increased ? "increase" : "decrease");
		json_write_string(json, "text", change->text);
		json_end_object(json);
	}
	json_end_object(json);
}

static void write_recording(struct json_writer *json, const struct viewer_recording *recording)
{
	static const char *const level_names[] = {
		[QUALITY_LEVEL_CLEAN] = "clean",
		[QUALITY_LEVEL_MINOR_LOSS] = "minorLoss",
		[QUALITY_LEVEL_MISLEADING] = "misleading",
		[QUALITY_LEVEL_NO_SAMPLES] = "noSamples",
	};

	json_begin_array(json, "events");
	json_begin_object(json, nullptr);
	json_write_string(json, "name", recording->event_name);
	json_write_string(json, "unit", recording->is_time_event ? "nanoseconds" : "count");
	json_end_object(json);
	json_end_array(json);

	json_begin_array(json, "losses");
	vec_foreach(loss, &recording->losses) {
		json_begin_object(json, nullptr);
		json_write_double(json, "start", loss->start);
		json_write_double(json, "end", loss->end);
		json_end_object(json);
	}
	json_end_array(json);

	json_write_string(json, "title", recording->title);
	json_write_u64(json, "startTimestampNs", recording->start_timestamp_ns);
	json_write_u64(json, "durationNs", recording->duration_ns);
	json_begin_object(json, "quality");
	json_write_string(json, "level", level_names[recording->quality_level]);
	json_write_string(json, "summary", recording->quality_summary);
	json_end_object(json);
}

/* Writes two script elements: the JSON description of `page`, and the data of its columns. */
static void write_data(const struct viewer *page, FILE *out)
{
	struct json_writer json =
		begin_json_script("id=\"description\" type=\"application/json\"", out);

	write_strings(&json, "names", &page->names);
	write_strings(&json, "images", &page->images);
	write_strings(&json, "threads", &page->threads);
	write_lines(&json, page);
	write_changes(&json, page);
	json_write_boolean(&json, "isDiff", page->is_diff);
	json_write_u64(&json, "timeStepCount", VIEWER_TIME_STEP_COUNT);
	write_recording(&json, &page->recording);

	AUTO_FREE char *column_data = encode_columns(&json, page);
	AUTO_FREE char *quality_text =
		xstrndup((const char *)page->quality_text.items, page->quality_text.count);
	json_write_multiline_string(&json, "qualityText", quality_text);
	end_json_script(&json, out);
	fprintf(out, "<script id=\"columns\" type=\"application/octet-stream\">%s</script>\n",
		column_data);
}

/* Maps each module's specifier to a data: URL of its source. The browser then links the modules,
 * so the build needs no bundler and the page needs no other file. */
static void write_import_map(FILE *out)
{
	struct json_writer json = begin_json_script("type=\"importmap\"", out);

	json_begin_object(&json, "imports");
	for (size_t index = 0; index < ARRAY_SIZE(modules); index++) {
		const struct es_module *module = &modules[index];
		AUTO_FREE char *base64 = base64_encode(module->source, strlen(module->source));
		AUTO_FREE char *url = xasprintf("data:text/javascript;base64,%s", base64);

		json_write_string(&json, module->specifier, url);
	}
	json_end_object(&json);
	end_json_script(&json, out);
}

void viewer_write(struct viewer *page, FILE *out)
{
	/* The code precedes the data, so that it can report an error in a truncated file. */
	fprintf(out, "%s<style>\n%s</style>\n", viewer_html, viewer_css);
	write_import_map(out);
	fputs("<script type=\"module\">import \"#main.js\";</script>\n", out);
	write_data(page, out);
}
