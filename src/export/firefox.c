/*
 * Writes the Firefox Profiler's processed format, version 60, the first in which threads share
 * their tables.
 */
#include <inttypes.h>

#include "analysis/sample_times.h"
#include "base/json.h"
#include "base/string.h"
#include "export/export_tree.h"
#include "export/thread_rows.h"

/* A wait is split into slices of about the duration of the recording divided by this. */
constexpr uint64_t WAIT_SLICES_PER_RECORDING = 1000;

constexpr int PROCESSED_VERSION = 60;
constexpr int GECKO_VERSION = 33;
constexpr uint32_t RESOURCE_TYPE_LIBRARY = 1;

/*
 * Indexed by `enum image_kind`. The profiler takes the category whose color is "grey" as its
 * default.
 */
static const struct category {
	const char *name, *color;
} categories[IMAGE_KIND_COUNT] = {
	[IMAGE_NONE] = { "Other", "grey" },
	[IMAGE_ELF] = { "User", "yellow" },
	[IMAGE_KERNEL] = { "Kernel", "orange" },
	[IMAGE_JIT] = { "JIT", "green" },
};

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, nullptr })

/* Writes `index` as a cell, or null for NO_ID. */
static void write_index(struct json_writer *json, uint32_t index)
{
	if (index == NO_ID)
		json_write_null(json, nullptr);
	else
		json_write_u64(json, nullptr, index);
}

static void write_milliseconds(struct json_writer *json, uint64_t duration_ns)
{
	json_write_fixed_point(json, nullptr, duration_ns, 6);
}

enum constant_cell : uint8_t {
	CELL_NULL,
	CELL_FALSE,
	CELL_ZERO,
	CELL_NO_ADDRESS,
	CELL_LIBRARY_TYPE
};

static void write_constant_cell(struct json_writer *json, enum constant_cell cell)
{
	switch (cell) {
	case CELL_NULL:
		json_write_null(json, nullptr);
		break;
	case CELL_FALSE:
		json_write_boolean(json, nullptr, false);
		break;
	case CELL_ZERO:
		json_write_u64(json, nullptr, 0);
		break;
	case CELL_NO_ADDRESS:
		json_write_double(json, nullptr, -1);
		break;
	case CELL_LIBRARY_TYPE:
		json_write_u64(json, nullptr, RESOURCE_TYPE_LIBRARY);
		break;
	}
}

/* Writes a column of `row_count` copies of `cell` for each of the nullptr-terminated `keys`. */
static void write_constant_columns(struct json_writer *json, const char *const *keys,
				   enum constant_cell cell, size_t row_count)
{
	for (; *keys; keys++) {
		json_begin_array(json, *keys);
		for (size_t row = 0; row < row_count; row++)
			write_constant_cell(json, cell);
		json_end_array(json);
	}
}

/* Writes a column of `row_count` consecutive integers that starts at `first_value`. */
static void write_sequence_column(struct json_writer *json, const char *key, size_t first_value,
				  size_t row_count)
{
	json_begin_array(json, key);
	for (size_t row = 0; row < row_count; row++)
		json_write_u64(json, nullptr, first_value + row);
	json_end_array(json);
}

static void begin_table(struct json_writer *json, const char *key, size_t row_count)
{
	json_begin_object(json, key);
	json_write_u64(json, "length", row_count);
}

static void write_empty_table(struct json_writer *json, const char *key,
			      const char *const *column_keys)
{
	begin_table(json, key, 0);
	write_constant_columns(json, column_keys, CELL_NULL, 0);
	json_end_object(json);
}

static void write_empty_array(struct json_writer *json, const char *key)
{
	json_begin_array(json, key);
	json_end_array(json);
}

static void write_categories(struct json_writer *json)
{
	json_begin_array(json, "categories");
	for (size_t kind = 0; kind < IMAGE_KIND_COUNT; kind++) {
		json_begin_object(json, nullptr);
		json_write_string(json, "name", categories[kind].name);
		json_write_string(json, "color", categories[kind].color);
		json_begin_array(json, "subcategories");
		json_write_string(json, nullptr, "Other");
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_meta(struct json_writer *json, const struct export_request *request)
{
	const struct profile_event *event = export_get_event(request);
	bool has_time_period = (event->flags & PROFILE_EVENT_FLAG_TIME) && event->period;

	json_begin_object(json, "meta");
	write_categories(json);
	json_write_u64(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_write_u64(json, "version", GECKO_VERSION);
	json_write_string(json, "product", profile_get_title(request->profile));
	json_write_string(json, "importedFrom", "sonde " SONDE_VERSION);
	json_write_u64(json, "startTime", request->profile->start_realtime_ns / NS_PER_MS);
	json_write_double(json, "interval",
			  has_time_period ? (double)event->period / NS_PER_MS : 1);
	json_write_u64(json, "processType", 0);
	json_write_u64(json, "stackwalk", 1);
	json_write_boolean(json, "symbolicated", true);
	json_write_boolean(json, "usesOnlyOneStackType", true);
	json_write_boolean(json, "sourceCodeIsNotOnSearchfox", true);
	write_empty_array(json, "markerSchema");
	json_end_object(json);
}

/* Writes the names of the images, then of the symbols, then of the source `files`. */
static void write_strings(struct json_writer *json, const struct profile *profile,
			  const struct export_symbols *symbols, const struct string_table *files)
{
	json_begin_array(json, "stringArray");
	vec_foreach(image, &profile->images)
		json_write_string(json, nullptr, path_get_basename(image->path));
	vec_foreach(symbol, &symbols->entries)
		json_write_string(json, nullptr, symbol->name);
	vec_foreach(file, &files->entries)
		json_write_string(json, nullptr, file->text);
	json_end_array(json);
}

/* Image N is library N, resource N and string N. */
static void write_resources(struct json_writer *json, size_t image_count)
{
	begin_table(json, "resourceTable", image_count);
	write_sequence_column(json, "lib", 0, image_count);
	write_sequence_column(json, "name", 0, image_count);
	write_constant_columns(json, KEYS("host"), CELL_NULL, image_count);
	write_constant_columns(json, KEYS("type"), CELL_LIBRARY_TYPE, image_count);
	json_end_object(json);
}

static void write_libraries(struct json_writer *json, const struct profile *profile)
{
	json_begin_array(json, "libs");
	vec_foreach(image, &profile->images) {
		char build_id_text[BUILD_ID_TEXT_SIZE];

		json_begin_object(json, nullptr);
		json_write_string(json, "name", path_get_basename(image->path));
		json_write_string(json, "debugName", path_get_basename(image->path));
		json_write_string(json, "path", image->path);
		json_write_string(json, "debugPath", image->path);
		json_write_string(json, "arch", profile->header[HEADER_ARCH]);
		json_write_string(json, "breakpadId", "");
		json_write_string(json, "codeId", build_id_format(&image->build_id, build_id_text));
		json_end_object(json);
	}
	json_end_array(json);
}

/* Symbol N is function N. `source_by_symbol` has NO_ID for a symbol without a source file. */
static void write_functions(struct json_writer *json, const struct export_symbols *symbols,
			    size_t first_name_index, const u32_vec *source_by_symbol)
{
	size_t symbol_count = symbols->entries.count;

	begin_table(json, "funcTable", symbol_count);
	write_sequence_column(json, "name", first_name_index, symbol_count);
	json_begin_array(json, "resource");
	vec_foreach(symbol, &symbols->entries)
		write_index(json, symbol->image);
	json_end_array(json);
	write_constant_columns(json, KEYS("isJS", "relevantForJS"), CELL_FALSE, symbol_count);
	write_constant_columns(json, KEYS("lineNumber", "columnNumber"), CELL_NULL, symbol_count);
	json_begin_array(json, "source");
	vec_foreach(source, source_by_symbol)
		write_index(json, *source);
	json_end_array(json);
	json_end_object(json);
}

/* Symbol N is frame N. */
static void write_frames(struct json_writer *json, const struct profile *profile,
			 const struct export_symbols *symbols)
{
	size_t symbol_count = symbols->entries.count;

	begin_table(json, "frameTable", symbol_count);
	write_sequence_column(json, "func", 0, symbol_count);
	json_begin_array(json, "category");
	vec_foreach(symbol, &symbols->entries)
		write_index(json, profile->images.items[symbol->image].kind);
	json_end_array(json);
	write_constant_columns(json, KEYS("address"), CELL_NO_ADDRESS, symbol_count);
	write_constant_columns(json, KEYS("inlineDepth", "subcategory", "innerWindowID"), CELL_ZERO,
			       symbol_count);
	write_constant_columns(json, KEYS("nativeSymbol", "line", "column"), CELL_NULL,
			       symbol_count);
	json_end_object(json);
}

static void write_sources(struct json_writer *json, size_t first_name_index, size_t file_count)
{
	begin_table(json, "sources", file_count);
	write_sequence_column(json, "filename", first_name_index, file_count);
	write_constant_columns(json, KEYS("uuid"), CELL_NULL, file_count);
	json_end_object(json);
}

/* Node N is stack N. The row of a root that is not a frame is a placeholder that no stack uses. */
static void write_stacks(struct json_writer *json, const struct export_tree *tree)
{
	begin_table(json, "stackTable", tree->calls.nodes.count);
	json_begin_array(json, "frame");
	vec_foreach(node, &tree->calls.nodes)
		write_index(json, node->symbol == NO_ID ? SYMBOL_NO_FRAMES : node->symbol);
	json_end_array(json);
	json_begin_array(json, "prefix");
	vec_foreach(node, &tree->calls.nodes)
		write_index(json, export_tree_is_frame(tree, node->parent) ? node->parent : NO_ID);
	json_end_array(json);
	json_end_object(json);
}

static void write_shared_tables(struct json_writer *json, const struct profile *profile,
				const struct export_tree *tree)
{
	const struct export_symbols *symbols = &tree->symbols;
	size_t image_count = profile->images.count;
	AUTO(string_table_free) struct string_table files = {};
	AUTO_VEC(u32_vec) source_by_symbol = {};

	/* The empty file name has id 0, which becomes NO_ID. */
	vec_foreach(symbol, &symbols->entries)
		vec_push(&source_by_symbol, string_table_intern(&files, symbol->file) - 1);

	json_begin_object(json, "shared");
	write_strings(json, profile, symbols, &files);
	write_resources(json, image_count);
	write_functions(json, symbols, image_count, &source_by_symbol);
	write_frames(json, profile, symbols);
	write_sources(json, image_count + symbols->entries.count, files.entries.count);
	write_empty_table(json, "nativeSymbols",
			  KEYS("libIndex", "address", "name", "functionSize"));
	write_stacks(json, tree);
	json_end_object(json);
}

/* Splits the waits among `rows`, because the Firefox Profiler treats each sample as an instant. */
static struct sample_table split_waits(const struct profile *profile, const u32_vec *rows)
{
	uint64_t max_slice_ns = profile_get_duration_ns(profile) / WAIT_SLICES_PER_RECORDING;
	struct sample_table slices = {};

	vec_foreach(row_index, rows) {
		struct sample_row row = sample_table_get_row(&profile->samples, *row_index);
		struct sample_times times = sample_times_from_row(profile, *row_index);
		uint64_t slice_size = times.sample_count;

		if (times.interval_ns)
			slice_size = MAX(max_slice_ns / times.interval_ns,
					 times.sample_count / WAIT_SLICES_PER_RECORDING + 1);
		for (uint64_t first = 0, count; first < times.sample_count; first += count) {
			count = MIN(slice_size, times.sample_count - first);

			struct sample_row slice =
				sample_times_slice_row(&times, row, first, first + count);
			sample_table_append(&slices, &slice, count);
		}
	}
	sample_table_sort(&slices);
	return slices;
}

static void write_samples(struct json_writer *json, const struct export_request *request,
			  const struct export_tree *tree, const u32_vec *rows)
{
	AUTO(sample_table_free) struct sample_table samples = split_waits(request->profile, rows);
	uint64_t previous_ns = request->profile->start_timestamp_ns;
	bool is_time = request->weight == EXPORT_WEIGHT_TIME;

	begin_table(json, "samples", samples.row_count);
	json_begin_array(json, "stack");
	for (size_t row = 0; row < samples.row_count; row++)
		write_index(json, tree->calls.node_by_stack[samples.stack[row]]);
	json_end_array(json);

	json_begin_array(json, "timeDeltas");
	for (size_t row = 0; row < samples.row_count; row++) {
		uint64_t timestamp_ns = MAX(samples.timestamp_ns[row], previous_ns);

		write_milliseconds(json, timestamp_ns - previous_ns);
		previous_ns = timestamp_ns;
	}
	json_end_array(json);

	json_begin_array(json, "weight");
	for (size_t row = 0; row < samples.row_count; row++) {
		if (is_time)
			write_milliseconds(json, samples.weight[row]);
		else
			json_write_u64(json, nullptr, sample_table_get_sample_count(&samples, row));
	}
	json_end_array(json);
	json_write_string(json, "weightType", is_time ? "tracing-ms" : "samples");
	json_end_object(json);
}

static void write_thread_metadata(struct json_writer *json, const struct profile_thread *thread)
{
	AUTO_FREE char *pid = xasprintf("%" PRId32, (int32_t)thread->pid);
	const char *name = *thread->comm ? thread->comm : "thread";

	json_write_string(json, "name", name);
	json_write_string(json, "processName", name);
	json_write_string(json, "processType", "default");
	json_write_string(json, "pid", pid);
	json_write_u64(json, "tid", thread->tid);
	json_write_boolean(json, "isMainThread", thread->tid == thread->pid);
	json_write_u64(json, "processStartupTime", 0);
	json_write_u64(json, "registerTime", 0);
	json_write_null(json, "processShutdownTime");
	json_write_null(json, "unregisterTime");
	write_empty_array(json, "pausedRanges");
	write_empty_table(json, "markers",
			  KEYS("data", "name", "startTime", "endTime", "phase", "category"));
}

struct error *export_write_firefox(const struct export_request *request, FILE *out)
{
	AUTO_EXPORT_TREE struct export_tree tree = export_tree_create(request);
	AUTO(thread_list_free) thread_list threads = thread_list_create(request);
	struct json_writer json = json_begin_document(out, JSON_STYLE_COMPACT);

	write_meta(&json, request);
	write_shared_tables(&json, request->profile, &tree);
	json_begin_array(&json, "threads");
	vec_foreach(entry, &threads) {
		json_begin_object(&json, nullptr);
		write_thread_metadata(&json, entry->thread);
		write_samples(&json, request, &tree, &entry->rows);
		json_end_object(&json);
	}
	json_end_array(&json);
	write_libraries(&json, request->profile);
	json_end_document(&json);
	return nullptr;
}
