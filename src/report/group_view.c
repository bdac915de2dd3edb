/* Renders the rows of a flat report as a table, CSV or JSON. */
#include "report/group_view.h"

#include <inttypes.h>

#include "base/string.h"
#include "report/graph.h"
#include "report/table.h"

constexpr uint64_t DETAIL_KEY_MASK = BIT(GROUP_KEY_ADDRESS) | BIT(GROUP_KEY_LINE);

enum metric { METRIC_SELF, METRIC_ACCUMULATED, METRIC_TOTAL, METRIC_COUNT };
static const char *const metric_names[METRIC_COUNT] = { "self", "accumulated", "total" };

/* One output line: a row, or one of its details. */
struct line {
	const struct group_member *member;
	struct sample_totals metrics[METRIC_COUNT];
	bool is_detail;
};

static bool is_metric_visible(const struct group_view *view, enum metric metric)
{
	if (metric == METRIC_TOTAL)
		return !view->omit_total;
	return metric == METRIC_SELF || view->with_accumulated;
}

static bool has_interval_column(const struct group_view *view, enum metric metric)
{
	return metric != METRIC_TOTAL || !view->omit_total_interval;
}

/* Returns the line of `row`, and adds its self samples to the running sum `accumulated`. */
static struct line create_row_line(const struct group_row *row, struct sample_totals *accumulated)
{
	sample_totals_add(accumulated, row->self);
	return (struct line){
		.member = &row->member,
		.metrics = { [METRIC_SELF] = row->self,
			     [METRIC_ACCUMULATED] = *accumulated,
			     [METRIC_TOTAL] = row->total },
	};
}

static struct line create_detail_line(const struct group_detail *detail)
{
	return (struct line){ .member = &detail->member,
			      .metrics[METRIC_SELF] = detail->self,
			      .is_detail = true };
}

static uint64_t get_column_key_mask(const struct group_view *view)
{
	return view->key_mask | (view->with_details ? DETAIL_KEY_MASK : 0);
}

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses
#define group_key_foreach(key, key_mask)                           \
	for (enum group_key key = 0; key < GROUP_KEY_COUNT; key++) \
		if ((key_mask) & BIT(key))
#define metric_foreach(metric, view)                                  \
	for (enum metric metric = 0; metric < METRIC_COUNT; metric++) \
		if (is_metric_visible(view, metric))
// NOLINTEND(bugprone-macro-parentheses)

static void add_table_line(struct table *table, const struct group_view *view, struct line line)
{
	const struct stack_weights *weights = view->source->weights;
	uint64_t filled_key_mask = line.is_detail ? DETAIL_KEY_MASK : view->key_mask;

	metric_foreach(metric, view) {
		double fraction = stack_weights_get_fraction(weights, line.metrics[metric]);
		struct confidence_interval interval =
			stack_weights_get_confidence_interval(weights, fraction);

		if (line.is_detail && metric != METRIC_SELF) {
			table_add_empty_cell(table);
			if (has_interval_column(view, metric))
				table_add_empty_cell(table);
			continue;
		}
		table_add_cell(table, "%.2f%%", 100 * fraction);
		if (has_interval_column(view, metric))
			table_add_cell(table, "%.1f-%.1f", 100 * interval.low, 100 * interval.high);
	}
	table_add_cell(table, "%" PRIu64, line.metrics[METRIC_SELF].sample_count);
	group_key_foreach(key, get_column_key_mask(view)) {
		AUTO_FREE char *label =
			group_key_format_label(view->source, line.member, key, view->full_paths);

		table_add_cell(table, "%s", filled_key_mask & BIT(key) ? label : "");
	}
}

void group_view_print(FILE *out, const struct group_view *view)
{
	AUTO_VEC(VEC(struct table_column)) columns = {};
	struct sample_totals accumulated = {};

	metric_foreach(metric, view) {
		enum text_style style = metric == METRIC_SELF ? TEXT_STYLE_BOLD : TEXT_STYLE_PLAIN;

		vec_push(&columns, (struct table_column){ .title = metric_names[metric],
							  .align_right = true,
							  .style = style });
		if (has_interval_column(view, metric))
			vec_push(&columns, (struct table_column){ .title = "95% CI",
								  .align_right = true,
								  .style = TEXT_STYLE_DIM });
	}
	vec_push(&columns, (struct table_column){ .title = "samples", .align_right = true });
	group_key_foreach(key, get_column_key_mask(view)) {
		bool is_secondary =
			key == GROUP_KEY_IMAGE && view->key_mask & BIT(GROUP_KEY_SYMBOL);

		enum text_style style = is_secondary ? TEXT_STYLE_DIM : TEXT_STYLE_PLAIN;

		vec_push(&columns,
			 (struct table_column){ .title = group_key_get_name(key), .style = style });
	}
	if (view->omit_titles)
		columns.items[0].title = nullptr;

	struct table table = table_create(columns.items, columns.count);
	for (size_t index = 0; index < view->row_count; index++) {
		add_table_line(&table, view, create_row_line(&view->rows[index], &accumulated));
		vec_foreach(detail, &view->rows[index].details)
			add_table_line(&table, view, create_detail_line(detail));
	}
	if (view->separator)
		table_finish_separated(&table, view->separator, out);
	else
		table_finish(&table, out);
}

void group_view_print_functions(FILE *out, const struct group_source *source,
				const struct group_row *rows, size_t row_count)
{
	struct group_view view = {
		.source = source,
		.rows = rows,
		.row_count = row_count,
		.key_mask = FUNCTION_KEY_MASK,
		.omit_total_interval = true,
	};

	if (!row_count)
		return;
	fputc('\n', out);
	group_view_print(out, &view);
}

/*
 * Writes `text` as one field. A leading apostrophe prevents a spreadsheet from evaluating a
 * formula.
 */
static void write_csv_field(FILE *out, const char *text)
{
	AUTO_FREE char *printable = string_make_printable(text);
	const char *quote = strpbrk(printable, ",;\"") ? "\"" : "";
	char first_character = printable[strspn(printable, " ")];

	bool is_formula = first_character && strchr("=+-@", first_character);

	fprintf(out, "%s%s", quote, is_formula ? "'" : "");
	for (const char *character = printable; *character; character++) {
		if (*character == '"')
			fputc('"', out);
		fputc(*character, out);
	}
	fputs(quote, out);
}

static void write_csv_line(FILE *out, const struct group_view *view, struct line line)
{
	const struct stack_weights *weights = view->source->weights;

	group_key_foreach(key, get_column_key_mask(view)) {
		AUTO_FREE char *label =
			group_key_format_label(view->source, line.member, key, true);

		write_csv_field(out, label);
		fputc(',', out);
	}
	metric_foreach(metric, view) {
		double fraction = stack_weights_get_fraction(weights, line.metrics[metric]);
		struct confidence_interval interval =
			stack_weights_get_confidence_interval(weights, fraction);

		fprintf(out, "%s%" PRIu64 ",%.6f,%.6f,%.6f", metric == METRIC_SELF ? "" : ",",
			line.metrics[metric].sample_count, fraction, interval.low, interval.high);
	}
	fputs("\r\n", out);
}

static void write_csv_titles(FILE *out, const struct group_view *view)
{
	group_key_foreach(key, get_column_key_mask(view))
		fprintf(out, "%s,", group_key_get_name(key));
	metric_foreach(metric, view) {
		const char *name = metric_names[metric];

		fprintf(out, "%s%s,%s_share,%s_low,%s_high", metric == METRIC_SELF ? "" : ",", name,
			name, name, name);
	}
	fputs("\r\n", out);
}

void group_view_print_csv(FILE *out, const struct group_view *view)
{
	struct group_view csv_view = *view;
	struct sample_totals accumulated = {};

	csv_view.omit_total |= view->with_details;
	if (!view->omit_titles)
		write_csv_titles(out, &csv_view);
	for (size_t index = 0; index < view->row_count; index++) {
		if (!view->with_details)
			write_csv_line(out, &csv_view,
				       create_row_line(&view->rows[index], &accumulated));
		vec_foreach(detail, &view->rows[index].details) {
			struct group_row detail_row = { .member = detail->member,
							.self = detail->self };

			write_csv_line(out, &csv_view, create_row_line(&detail_row, &accumulated));
		}
	}
}

/* Writes the keys and metrics of `line` as members. */
static void write_json_line(struct json_writer *json, const struct group_view *view,
			    struct line line)
{
	struct graph graph = { .options.total_weights = view->source->weights };

	group_key_foreach(key, line.is_detail ? DETAIL_KEY_MASK : view->key_mask) {
		struct group_key_value value = group_key_get_value(view->source, line.member, key);
		AUTO_FREE char *label =
			group_key_format_label(view->source, line.member, key, true);

		if (value.has_number && BIT(key) & SAMPLE_KEY_MASK)
			json_write_u64(json, group_key_get_name(key), value.number);
		else if (value.has_number || value.text)
			json_write_string(json, group_key_get_name(key), label);
		else
			json_write_null(json, group_key_get_name(key));
	}
	metric_foreach(metric, view) {
		if (!line.is_detail || metric == METRIC_SELF)
			graph_write_json_totals(&graph, json, metric_names[metric],
						line.metrics[metric]);
	}
}

static void write_json_details(struct json_writer *json, const struct group_view *view,
			       size_t row_index)
{
	json_begin_array(json, "details");
	vec_foreach(detail, &view->rows[row_index].details) {
		json_begin_object(json, nullptr);
		write_json_line(json, view, create_detail_line(detail));
		json_end_object(json);
	}
	json_end_array(json);
}

void group_view_write_json(struct json_writer *json, const char *key, const struct group_view *view)
{
	struct sample_totals accumulated = {};

	json_begin_array(json, key);
	for (size_t index = 0; index < view->row_count; index++) {
		json_begin_object(json, nullptr);
		write_json_line(json, view, create_row_line(&view->rows[index], &accumulated));
		if (view->with_details)
			write_json_details(json, view, index);
		json_end_object(json);
	}
	json_end_array(json);
}
