/* Builds the rows of each kind of page, and moves the cursor within them. */
#include "tui/page.h"

#include <inttypes.h>

#include "analysis/profile_quality.h"
#include "base/sort.h"
#include "base/string.h"

static const char key_help_text[] =
	"Up Down j k        move; also Page Up, Page Down, Space, Home g, End G\n"
	"Enter Right        callers and callees of the selected function\n"
	"Left Esc           back; also Backspace\n"
	"a                  annotate the selected function; again for source or assembly alone\n"
	"Tab                in an annotation, the next line with samples\n"
	"s                  sort by self, total, image or symbol\n"
	"/ n N              search; next match; previous match\n"
	"< >                scroll long names and lines horizontally\n"
	"e                  the next event\n"
	"v                  the complete quality summary\n"
	"p z                in top: pause; zero the counts\n"
	"q Ctrl-C           quit\n";

struct tui_page_data tui_page_data_create(struct tui_input input)
{
	struct tui_page_data data = { .input = input, .weights = { .event = input.event } };

	stack_weights_add(&data.weights, input.profile);
	data.total_weights = data.weights;
	if (input.global_percent)
		stack_weights_include_filtered(&data.total_weights, input.profile);
	data.functions = flat_table_create(input.profile, &data.weights, input.symbols);

	struct profile_quality quality = profile_quality_compute(input.profile, &data.weights);
	data.quality_summary = quality_summary_format(&quality);
	return data;
}

void tui_page_data_free(struct tui_page_data *data)
{
	if (data->annotator)
		annotator_destroy(data->annotator);
	stack_weights_free(&data->weights);
	call_edges_free(&data->calls);
	vec_free(&data->functions);
	free(data->quality_summary);
}

/*
 * Appends `row` with a copy of its text, because `top` replaces the symbols while the page exists.
 */
static void add_row(struct tui_page *page, struct tui_page_row row)
{
	row.text = string_table_get(&page->strings, string_table_intern(&page->strings, row.text));
	vec_push(&page->rows, row);
}

static void add_lines(struct tui_page *page, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);

	for (char *remaining_text = copy; remaining_text && *remaining_text;)
		add_row(page, (struct tui_page_row){ .kind = PAGE_ROW_TEXT,
						     .text = strsep(&remaining_text, "\n") });
}

static void add_heading(struct tui_page *page, const char *text)
{
	add_row(page, (struct tui_page_row){ .kind = PAGE_ROW_HEADING, .text = text });
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct tui_page_row *first_row = first, *second_row = second;
	enum tui_page_order order = *(const enum tui_page_order *)context;
	int result = 0;

	if (order == PAGE_ORDER_TOTAL)
		result = COMPARE(second_row->total.weight, first_row->total.weight)
				 ?: COMPARE(second_row->total.sample_count,
					    first_row->total.sample_count);
	else if (order == PAGE_ORDER_IMAGE)
		result = COMPARE(first_row->image, second_row->image)
				 ?: COMPARE(second_row->self.weight, first_row->self.weight);
	return result ?: strcmp(first_row->text, second_row->text);
}

static void add_function_rows(struct tui_page *page, const struct tui_page_data *data)
{
	vec_foreach(row, &data->functions)
		add_row(page, (struct tui_page_row){ .kind = PAGE_ROW_FUNCTION,
						     .image = row->symbol.image,
						     .text = row->symbol.name,
						     .self = row->self,
						     .total = row->total });
	if (page->order != PAGE_ORDER_SELF && page->rows.count)
		qsort_r(page->rows.items, page->rows.count, sizeof(*page->rows.items), compare_rows,
			&page->order);
}

static void add_call(struct tui_page *page, const struct tui_page_data *data, struct call_edge edge)
{
	struct display_symbol symbol = data->input.symbols->entries.items[edge.symbol];

	add_row(page, (struct tui_page_row){ .kind = PAGE_ROW_CALL,
					     .image = symbol.image,
					     .text = symbol.name,
					     .total = edge.totals });
}

static const struct symbol_calls *get_symbol_calls(struct tui_page_data *data, uint32_t symbol)
{
	const struct display_symbol_table *symbols = data->input.symbols;

	if (!data->calls.count) {
		AUTO_CALL_TREE struct call_tree tree = call_tree_create(
			data->input.profile, &data->weights, symbols->symbol_by_function.items);

		data->calls = call_edges_create(&tree, symbols->entries.count);
	}
	return &data->calls.items[symbol];
}

static void add_call_rows(struct tui_page *page, struct tui_page_data *data, uint32_t symbol)
{
	const struct symbol_calls *calls = get_symbol_calls(data, symbol);

	/*
	 * Callers are reversed, so that the caller and callee with the most weight adjoin the
	 * function.
	 */
	add_heading(page, calls->callers.count ? "Callers" : "No callers");
	for (size_t index = calls->callers.count; index--;)
		add_call(page, data, calls->callers.items[index]);
	add_heading(page, "Function");
	add_row(page, (struct tui_page_row){ .kind = PAGE_ROW_FUNCTION,
					     .image = page->image,
					     .text = page->name,
					     .self = calls->self,
					     .total = calls->total });
	add_heading(page, calls->callees.count ? "Callees" : "No callees");
	vec_foreach(callee, &calls->callees)
		add_call(page, data, *callee);
}

/* Returns the display text of `row`. The caller frees it. */
static char *format_annotation_row(const struct annotation_row *row)
{
	switch (row->kind) {
	case ANNOTATION_INSTRUCTION:
		return xasprintf("%8" PRIx64 "  %s", row->address, row->text);
	case ANNOTATION_SOURCE:
		return xasprintf("%8u  %s", row->line, row->text);
	case ANNOTATION_CONTEXT:
		return xasprintf("%s:%u  %s", path_get_basename(row->file), row->line, row->text);
	case ANNOTATION_GAP:
		return xstrdup("     ...");
	default:
		return xstrdup(*row->text ? row->text : row->file);
	}
}

static void add_annotation_row(struct tui_page *page, const struct annotation_row *row)
{
	static const enum tui_page_row_kind kinds[] = {
		[ANNOTATION_HEADING] = PAGE_ROW_HEADING,  [ANNOTATION_SOURCE] = PAGE_ROW_CODE,
		[ANNOTATION_INSTRUCTION] = PAGE_ROW_CODE, [ANNOTATION_CONTEXT] = PAGE_ROW_CONTEXT,
		[ANNOTATION_GAP] = PAGE_ROW_CONTEXT,
	};
	AUTO_FREE char *text = format_annotation_row(row);

	add_row(page, (struct tui_page_row){ .kind = kinds[row->kind],
					     .text = text,
					     .self = row->self,
					     .total = row->total });
}

static void add_annotation_rows(struct tui_page *page, struct tui_page_data *data,
				struct display_symbol symbol)
{
	const struct tui_input *input = &data->input;

	if (!data->annotator)
		data->annotator = annotator_create(input->profile, &data->weights, input->symbols,
						   input->paths);

	AUTO_ANNOTATION struct annotation annotation =
		annotator_annotate_symbol(data->annotator, symbol, page->view);
	vec_foreach(warning, &annotation.warnings)
		add_lines(page, *warning);
	vec_foreach(row, &annotation.rows)
		add_annotation_row(page, row);
}

static void add_function_detail_rows(struct tui_page *page, struct tui_page_data *data)
{
	const struct display_symbol_table *symbols = data->input.symbols;

	vec_foreach(symbol, &symbols->entries) {
		if (symbol->image != page->image || strcmp(symbol->name, page->name) != 0)
			continue;
		if (page->kind == PAGE_CALLS)
			add_call_rows(page, data, symbol - symbols->entries.items);
		else
			add_annotation_rows(page, data, *symbol);
		return;
	}
}

/* Returns the initial cursor index: the row of the page's function, or else the hottest line. */
static size_t find_initial_cursor_index(const struct tui_page *page)
{
	const struct tui_page_row *rows = page->rows.items;
	size_t hottest_index = 0;

	for (size_t index = 0; page->name && index < page->rows.count; index++) {
		if (rows[index].kind == PAGE_ROW_FUNCTION)
			return index;

		int comparison = COMPARE(rows[index].self.sample_count,
					 rows[hottest_index].self.sample_count)
					 ?: COMPARE(rows[index].total.sample_count,
						    rows[hottest_index].total.sample_count);
		if (comparison > 0)
			hottest_index = index;
	}
	return hottest_index;
}

static void restore_selection(struct tui_page *page, const struct tui_page_row *previous_selection)
{
	vec_foreach(row, &page->rows) {
		if (row->kind != previous_selection->kind ||
		    row->image != previous_selection->image ||
		    strcmp(row->text, previous_selection->text) != 0)
			continue;
		/*
		 * A function may be both a caller and a callee. Prefer the first match at or after
		 * the cursor.
		 */
		bool has_reached_cursor = (size_t)(row - page->rows.items) >= page->cursor_index;
		page->cursor_index = row - page->rows.items;
		if (has_reached_cursor)
			return;
	}
}

void tui_page_rebuild_rows(struct tui_page *page, struct tui_page_data *data)
{
	AUTO(tui_page_free) struct tui_page previous_page = *page;
	const struct tui_page_row *previous_selection =
		page->cursor_index ? tui_page_get_selected_function(&previous_page) : nullptr;

	previous_page.name = nullptr; /* `page` still owns the name. */
	page->rows = (typeof(page->rows)){};
	page->strings = (struct string_table){};
	if (page->kind == PAGE_FUNCTIONS)
		add_function_rows(page, data);
	else if (page->name)
		add_function_detail_rows(page, data);
	else if (page->kind == PAGE_HELP)
		add_lines(page, key_help_text);
	if (previous_selection)
		restore_selection(page, previous_selection);
	else if (!previous_page.rows.count)
		page->cursor_index = find_initial_cursor_index(page);
	tui_page_move_cursor(page, 0);
}

void tui_page_free(struct tui_page *page)
{
	free(page->name);
	vec_free(&page->rows);
	string_table_free(&page->strings);
}

const struct tui_page_row *tui_page_get_selected_function(const struct tui_page *page)
{
	if (page->cursor_index >= page->rows.count)
		return nullptr;

	const struct tui_page_row *row = &page->rows.items[page->cursor_index];
	return row->kind == PAGE_ROW_FUNCTION || row->kind == PAGE_ROW_CALL ? row : nullptr;
}

void tui_page_move_cursor(struct tui_page *page, long row_delta)
{
	long last_index = (long)page->rows.count - 1;
	long step = row_delta < 0 ? -1 : 1;
	long index = MAX(MIN((long)page->cursor_index + row_delta, last_index), 0);

	if (page->kind == PAGE_CALLS && last_index > 0) {
		/*
		 * Skip headings. The loop ends because the page always has a row for its function.
		 */
		for (; page->rows.items[index].kind == PAGE_ROW_HEADING; index += step)
			if (index + step < 0 || index + step > last_index)
				step = -step;
	}
	page->cursor_index = index;
}

bool tui_page_find_next_row(struct tui_page *page, const char *text, bool is_backward)
{
	size_t row_count = page->rows.count;

	for (size_t distance = 1; distance <= row_count; distance++) {
		size_t index =
			(page->cursor_index + (is_backward ? row_count - distance : distance)) %
			row_count;
		const struct tui_page_row *row = &page->rows.items[index];

		if (text ? strcasestr(row->text, text) != nullptr : row->total.sample_count > 0) {
			page->cursor_index = index;
			return true;
		}
	}
	return false;
}
