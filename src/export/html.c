/* Converts profiles to the tables and the description of the web viewer. */
#include "export/html.h"

#include <inttypes.h>

#include "analysis/call_tree.h"
#include "analysis/display_symbols.h"
#include "analysis/profile_quality.h"
#include "base/cursor.h"
#include "base/string.h"
#include "export/verified_source.h"
#include "report/info_view.h"
#include "symbolize/hot_code.h"

constexpr size_t MAX_LINE_COUNT = 3000;
constexpr size_t MAX_LINE_LENGTH = 160;

/* The state of viewer_add_profile(), which maps the ids of one profile to those of the page. */
struct converter {
	struct viewer *page;
	const struct profile *profile;
	const struct stack_weights *weights;
	struct display_symbol_table symbols;
	/* The `symbol` of each node is a frame whose symbol index refers to `symbols`. */
	struct call_tree tree;
	/* The page's symbol index plus one, or 0 if the symbol is not interned yet. */
	uint32_t *page_symbol_by_symbol;
	uint32_t *page_node_by_node;
	/* The index in the page's lines plus one, or 0 for a location without a line. */
	uint32_t *page_line_by_location;
	struct verified_source source;
};

static uint32_t encode_frame(uint32_t symbol, bool is_inlined)
{
	return 2 * symbol + (is_inlined ? 1 : 0);
}

static uint32_t get_frame_symbol(uint32_t frame)
{
	return frame / 2;
}

static bool is_frame_inlined(uint32_t frame)
{
	return frame % 2 != 0;
}

static void append_value(struct viewer *page, enum viewer_column column, uint32_t value)
{
	vec_push(&page->columns[column], value);
}

static void append_float(struct viewer *page, enum viewer_column column, float value)
{
	append_value(page, column, bytes_load_u32(&value, false));
}

static uint32_t append_node(struct viewer *page, uint32_t parent, uint32_t frame)
{
	append_value(page, VIEWER_COLUMN_NODE_PARENT, parent);
	append_value(page, VIEWER_COLUMN_NODE_FRAME, frame);
	return page->columns[VIEWER_COLUMN_NODE_PARENT].count - 1;
}

static const char *copy_string(struct viewer *page, const char *text)
{
	return arena_strdup(&page->strings, text);
}

void viewer_init(struct viewer *page, bool is_diff, bool includes_source)
{
	*page = (struct viewer){ .is_diff = is_diff, .includes_source = includes_source };
	/* Image 0 is the empty name, and node 0 is the root. */
	vec_push(&page->images, "");
	append_node(page, 0, 0);
}

void viewer_free(struct viewer *page)
{
	arena_free(&page->strings);
	vec_free(&page->names);
	vec_free(&page->images);
	vec_free(&page->threads);
	vec_free(&page->lines);
	vec_free(&page->changes);
	vec_free(&page->recording.losses);
	string_table_free(&page->symbol_keys);
	string_table_free(&page->image_keys);
	map_free(&page->node_by_parent_and_frame);
	for (size_t column = 0; column < VIEWER_COLUMN_COUNT; column++)
		vec_free(&page->columns[column]);
	vec_free(&page->quality_text);
}

static uint32_t intern_image(struct viewer *page, const char *path)
{
	const char *name = path_get_basename(path);
	uint32_t image = string_table_intern(&page->image_keys, name);

	if (image == page->images.count)
		vec_push(&page->images, copy_string(page, name));
	return image;
}

static uint32_t intern_symbol(struct viewer *page, const char *name, const char *image_path,
			      enum viewer_symbol_kind kind)
{
	uint32_t image = intern_image(page, image_path);
	AUTO_FREE char *key = xasprintf("%" PRIu32 " %s", page->is_diff ? 0 : image, name);
	uint32_t symbol = string_table_intern(&page->symbol_keys, key) - 1;

	if (symbol == page->columns[VIEWER_COLUMN_SYMBOL_IMAGE].count) {
		vec_push(&page->names, copy_string(page, name));
		append_value(page, VIEWER_COLUMN_SYMBOL_IMAGE, image);
		append_value(page, VIEWER_COLUMN_SYMBOL_KIND, kind);
	}
	return symbol;
}

static enum viewer_symbol_kind get_symbol_kind(const struct profile_image *image)
{
	if (image->kind == IMAGE_KERNEL)
		return VIEWER_SYMBOL_KERNEL;
	return image->kind == IMAGE_JIT ? VIEWER_SYMBOL_JIT : VIEWER_SYMBOL_NATIVE;
}

/* Returns the page's index for `symbol`, which is an index in `converter->symbols`. */
static uint32_t convert_symbol(struct converter *converter, uint32_t symbol)
{
	if (converter->page_symbol_by_symbol[symbol])
		return converter->page_symbol_by_symbol[symbol] - 1;

	struct viewer *page = converter->page;
	const struct display_symbol *entry = &converter->symbols.entries.items[symbol];
	const struct profile_image *image = &converter->profile->images.items[entry->image];
	AUTO_FREE char *normalized_name =
		page->is_diff ? normalize_symbol_name(converter->profile, *entry) : nullptr;
	uint32_t page_symbol = intern_symbol(page, normalized_name ?: entry->name, image->path,
					     get_symbol_kind(image));

	converter->page_symbol_by_symbol[symbol] = page_symbol + 1;
	return page_symbol;
}

static uint32_t intern_node(struct viewer *page, uint32_t parent, uint32_t frame)
{
	/* The nodes of a single call tree are already distinct. */
	if (!page->is_diff)
		return append_node(page, parent, frame);

	uint64_t key = bits_pack_u32_pair(parent, frame);
	uint32_t node = map_get(&page->node_by_parent_and_frame, key);

	if (!node) {
		node = append_node(page, parent, frame);
		map_put(&page->node_by_parent_and_frame, key, node);
	}
	return node;
}

static uint32_t convert_call_node(struct converter *converter, const struct call_node *node)
{
	uint32_t symbol = convert_symbol(converter, get_frame_symbol(node->symbol));
	uint32_t frame = encode_frame(symbol, is_frame_inlined(node->symbol));

	return intern_node(converter->page, converter->page_node_by_node[node->parent], frame);
}

/* Returns the child of the root that is the parent of all stacks with this `termination`. */
static uint32_t intern_truncation_node(struct converter *converter,
				       enum stack_termination termination)
{
	struct viewer *page = converter->page;
	const struct display_symbol_table *symbols = &converter->symbols;
	const char *name = symbols->entries.items[symbols->symbol_by_root[termination]].name;
	uint32_t symbol = intern_symbol(page, name, "", VIEWER_SYMBOL_TRUNCATION);

	return intern_node(page, 0, encode_frame(symbol, false));
}

static void add_call_tree(struct converter *converter)
{
	const struct profile_symbols *symbols = converter->profile->symbols;
	AUTO_FREE uint32_t *frame_by_function = xcalloc(symbols->functions.count, sizeof(uint32_t));

	for (size_t id = 0; id < symbols->functions.count; id++)
		frame_by_function[id] =
			encode_frame(converter->symbols.symbol_by_function.items[id],
				     symbols->functions.items[id].status == SYMBOL_STATUS_INLINED);
	converter->tree =
		call_tree_create(converter->profile, converter->weights, frame_by_function);
	converter->page_node_by_node = xcalloc(converter->tree.nodes.count, sizeof(uint32_t));

	for (size_t id = STACK_TERMINATION_ROOT + 1; id < converter->tree.nodes.count; id++) {
		const struct call_node *node = &converter->tree.nodes.items[id];

		if (!stack_is_root(id))
			converter->page_node_by_node[id] = convert_call_node(converter, node);
		else if (node->total.sample_count)
			converter->page_node_by_node[id] = intern_truncation_node(converter, id);
	}
}

/* Returns the text of the source line of `location`, without indentation. The caller frees it. */
static char *read_source_line(struct converter *converter, uint32_t location)
{
	if (!converter->page->includes_source)
		return xstrdup("");

	AUTO_FREE char *text = verified_source_read_line(&converter->source, location);
	return xstrndup(text + strspn(text, " "), MAX_LINE_LENGTH);
}

static void add_line(struct converter *converter, uint32_t location, struct map *line_by_key)
{
	struct viewer *page = converter->page;
	const struct profile_symbols *symbols = converter->profile->symbols;
	size_t frame_count;
	const struct source_frame *leaf =
		profile_symbols_get_frames(symbols, location, &frame_count);
	uint32_t symbol = convert_symbol(
		converter, converter->symbols.symbol_by_function.items[leaf->function]);
	uint64_t key = hash_from_pair(bits_pack_u32_pair(symbol, leaf->file), leaf->line);

	if (leaf->line && !map_contains(line_by_key, key) && line_by_key->count < MAX_LINE_COUNT) {
		const char *path = string_table_get(&symbols->strings, leaf->file);
		AUTO_FREE char *label =
			xasprintf("%s:%" PRIu32, path_get_basename(path), leaf->line);
		AUTO_FREE char *text = read_source_line(converter, location);

		vec_push(&page->lines, (struct viewer_line){
					       .symbol = symbol,
					       .label = copy_string(page, label),
					       .text = copy_string(page, text),
				       });
		map_put(line_by_key, key, page->lines.count);
	}
	converter->page_line_by_location[location] = map_get(line_by_key, key);
}

/* Adds the source lines of the leaf locations, in descending order of sample count. */
static void add_hot_lines(struct converter *converter)
{
	const struct profile *profile = converter->profile;
	const struct stack_weights *weights = converter->weights;
	AUTO_VEC(u64_vec) sample_count_by_location = {};
	/* The key is a sample count, and the value is a location. */
	AUTO_FREE struct u64_pair *counts = xcalloc(profile->locations.count, sizeof(*counts));
	AUTO(map_free) struct map line_by_key = {};

	vec_grow_zeroed(&sample_count_by_location, profile->locations.count);
	for (size_t stack = 0; stack < weights->totals_by_stack.count; stack++)
		hot_code_count_leaf_samples(&sample_count_by_location, profile, stack,
					    weights->totals_by_stack.items[stack].sample_count);
	for (size_t location = 0; location < sample_count_by_location.count; location++)
		counts[location] =
			(struct u64_pair){ sample_count_by_location.items[location], location };
	u64_pairs_sort(counts, profile->locations.count);
	for (size_t end = profile->locations.count; end > 0 && counts[end - 1].key; end--)
		add_line(converter, counts[end - 1].value, &line_by_key);
}

/* Maps `timestamp_ns` to the range from 0, the start of the recording, to 1, its end. */
static double get_time_fraction(const struct profile *profile, uint64_t timestamp_ns)
{
	uint64_t elapsed_ns = saturating_sub(timestamp_ns, profile->start_timestamp_ns);
	uint64_t duration_ns = MAX(profile->end_timestamp_ns - profile->start_timestamp_ns, 1);

	return MIN((double)elapsed_ns / duration_ns, 1);
}

static enum viewer_time_kind get_time_kind(const struct profile *profile, uint32_t event_index)
{
	if (!(profile->events.items[event_index].flags & PROFILE_EVENT_FLAG_OFF_CPU))
		return VIEWER_TIME_ON_CPU;
	/* An off-CPU recording has its events in the order of enum viewer_time_kind. */
	return MIN(event_index, (uint32_t)VIEWER_TIME_RUNNABLE);
}

static uint32_t get_leaf_line(const struct converter *converter, uint32_t stack)
{
	if (stack_is_root(stack))
		return 0;
	return converter->page_line_by_location[converter->profile->nodes.items[stack].location];
}

static void add_threads(struct viewer *page, const struct profile *profile)
{
	vec_foreach(thread, &profile->threads) {
		AUTO_FREE char *label = profile_format_thread_label(thread);

		vec_push(&page->threads, copy_string(page, label));
	}
}

static void add_rows(struct converter *converter, bool is_before, double scale)
{
	const struct profile *profile = converter->profile;
	const struct sample_table *samples = &profile->samples;
	struct viewer *page = converter->page;
	size_t first_thread = page->threads.count;
	bool has_weights = converter->weights->total.weight != 0;

	add_threads(page, profile);
	for (size_t row = 0; row < samples->row_count; row++) {
		struct sample_totals totals =
			stack_weights_get_row_totals(converter->weights, samples, row);

		if (!totals.sample_count)
			continue;

		uint32_t stack = samples->stack[row];
		uint32_t node = converter->page_node_by_node[converter->tree.node_by_stack[stack]];
		double time_fraction = get_time_fraction(profile, samples->timestamp_ns[row]);
		uint64_t weight = has_weights ? totals.weight : totals.sample_count;

		append_value(page, VIEWER_COLUMN_ROW_NODE, node);
		append_value(page, VIEWER_COLUMN_ROW_THREAD, first_thread + samples->thread[row]);
		append_value(page, VIEWER_COLUMN_ROW_LINE, get_leaf_line(converter, stack));
		append_value(page, VIEWER_COLUMN_ROW_TIME_KIND,
			     get_time_kind(profile, samples->event[row]));
		append_value(page, VIEWER_COLUMN_ROW_SIDE, is_before ? DIFF_BEFORE : DIFF_AFTER);
		append_value(page, VIEWER_COLUMN_ROW_TIME_STEP,
			     (VIEWER_TIME_STEP_COUNT - 1) * time_fraction);
		append_float(page, VIEWER_COLUMN_ROW_SAMPLE_COUNT, totals.sample_count);
		append_float(page, VIEWER_COLUMN_ROW_WEIGHT, scale * weight);
	}
}

static void append_quality_text(struct viewer *page, const struct profile *profile, bool is_before)
{
	AUTO_FREE char *text = nullptr;
	size_t text_length;
	FILE *out = check_allocation(open_memstream(&text, &text_length));

	if (page->is_diff)
		fputs(is_before ? "\nBEFORE\n" : "\nAFTER\n", out);
	info_print(out, profile);
	fclose(out);
	vec_append(&page->quality_text, text, text_length);
}

/* Replaces the description of the recording with that of `profile`. */
static void describe_recording(struct viewer *page, const struct profile *profile,
			       const struct stack_weights *weights)
{
	const struct profile_event *event = &profile->events.items[weights->event];
	struct profile_quality quality = profile_quality_compute(profile, weights);
	AUTO_FREE char *summary = quality_summary_format(&quality);

	*strchrnul(summary, '\n') = '\0';
	vec_free(&page->recording.losses);
	page->recording = (struct viewer_recording){
		.title = copy_string(page, profile_get_title(profile)),
		.event_name = copy_string(page, event->name),
		.is_time_event = event->flags & PROFILE_EVENT_FLAG_TIME,
		.start_timestamp_ns = profile->start_timestamp_ns,
		.duration_ns = profile_get_duration_ns(profile),
		.quality_level = profile_quality_get_level(&quality),
		.quality_summary = copy_string(page, summary),
	};
	vec_foreach(loss, &profile->losses)
		vec_push(&page->recording.losses,
			 (struct viewer_loss){
				 .start = get_time_fraction(profile, loss->start_ns),
				 .end = get_time_fraction(profile, loss->end_ns),
			 });
}

void viewer_add_profile(struct viewer *page, const struct profile *profile,
			const struct stack_weights *weights, bool is_before, double scale)
{
	struct converter converter = {
		.page = page,
		.profile = profile,
		.weights = weights,
		.symbols = display_symbol_table_create(profile, DEMANGLE_SMART),
		.page_line_by_location = xcalloc(profile->locations.count, sizeof(uint32_t)),
		.source = verified_source_create(profile, page->binaries),
	};

	converter.page_symbol_by_symbol =
		xcalloc(converter.symbols.entries.count, sizeof(uint32_t));
	add_call_tree(&converter);
	if (!page->is_diff)
		add_hot_lines(&converter);
	add_rows(&converter, is_before, scale);
	append_quality_text(page, profile, is_before);
	describe_recording(page, profile, weights);

	display_symbol_table_free(&converter.symbols);
	call_tree_free(&converter.tree);
	verified_source_free(&converter.source);
	free(converter.page_symbol_by_symbol);
	free(converter.page_node_by_node);
	free(converter.page_line_by_location);
}

void viewer_mark_changes(struct viewer *page, const struct run_set *set, const struct diff *diff)
{
	vec_foreach(row, &diff->rows) {
		if (!row->is_significant)
			continue;

		const char *name = string_table_get(&set->names, row->id);
		uint32_t symbol = intern_symbol(page, name, "", VIEWER_SYMBOL_NATIVE);
		AUTO_FREE char *text = xasprintf("%s: self %.4g to %.4g %s, %.1f%% to %.1f%%",
						 row->has_increased ? "grew" : "shrank",
						 row->amount.mean_by_side[DIFF_BEFORE],
						 row->amount.mean_by_side[DIFF_AFTER], set->unit,
						 100 * row->fraction.mean_by_side[DIFF_BEFORE],
						 100 * row->fraction.mean_by_side[DIFF_AFTER]);

		vec_push(&page->changes, (struct viewer_change){
						 .symbol = symbol,
						 .has_increased = row->has_increased,
						 .text = copy_string(page, text),
					 });
	}
}

struct error *export_write_html(const struct export_request *request, FILE *out)
{
	AUTO(viewer_free) struct viewer page;

	viewer_init(&page, false, !request->no_source);
	page.binaries = request->binaries;
	viewer_add_profile(&page, request->profile, request->weights, false, 1);
	viewer_write(&page, out);
	return nullptr;
}
