/* Prints a comparison of runs as text or JSON. */
#include "report/diff_view.h"

#include <math.h>

#include "base/json.h"
#include "base/sort.h"
#include "base/string.h"
#include "report/graph.h"
#include "report/table.h"

constexpr int MAX_DECIMALS = 12;

typedef VEC(struct diff_row) diff_row_vec;

static int compare_rows(const void *left_pointer, const void *right_pointer)
{
	const struct diff_row *left = left_pointer, *right = right_pointer;
	double left_delta = fabs(diff_change_get_delta(&left->amount));
	double right_delta = fabs(diff_change_get_delta(&right->amount));

	if (left->is_significant != right->is_significant)
		return left->is_significant ? -1 : 1;
	return COMPARE(right_delta, left_delta) ?: COMPARE(left->id, right->id);
}

static diff_row_vec create_sorted_rows(const struct diff *diff)
{
	diff_row_vec rows = {};

	vec_reserve(&rows, diff->rows.count);
	vec_foreach(row, &diff->rows) {
		const double *means = row->amount.mean_by_side;

		if (means[DIFF_BEFORE] + means[DIFF_AFTER] > 0)
			vec_push(&rows, *row);
	}
	qsort(rows.items, rows.count, sizeof(*rows.items), compare_rows);
	return rows;
}

/* A change and its distances to the bounds of its interval, in units of the last printed digit. */
struct rounded_change {
	double change, lower_margin, upper_margin;
};

static struct rounded_change round_change(const struct diff_change *change, double scale)
{
	double delta = diff_change_get_delta(change);

	return (struct rounded_change){
		.change = round(scale * delta),
		.lower_margin = round(scale * (delta - change->confidence_interval.low)),
		.upper_margin = round(scale * (change->confidence_interval.high - delta)),
	};
}

/* Returns `decimals`, or more if the rounded interval of a significant `row` would include 0. */
static int find_required_decimals(const struct diff_row *row, int decimals)
{
	for (; row->is_significant && decimals < MAX_DECIMALS; decimals++) {
		struct rounded_change rounded = round_change(&row->amount, exp10(decimals));

		if (rounded.change > rounded.lower_margin || -rounded.change > rounded.upper_margin)
			break;
	}
	return decimals;
}

static void add_change_cells(struct table *table, const struct diff_change *change, double scale,
			     int decimals, const char *suffix)
{
	double digit_scale = exp10(decimals);
	struct rounded_change rounded = round_change(change, scale * digit_scale);

	for (int side = 0; side < DIFF_SIDE_COUNT; side++)
		table_add_cell(table, "%.*f%s", decimals, scale * change->mean_by_side[side],
			       suffix);
	table_add_cell(table, "%+.*f", decimals, rounded.change / digit_scale);
	if (rounded.lower_margin == rounded.upper_margin)
		table_add_cell(table, "±%.*f", decimals, rounded.upper_margin / digit_scale);
	else
		table_add_cell(table, "-%.*f/+%.*f", decimals, rounded.lower_margin / digit_scale,
			       decimals, rounded.upper_margin / digit_scale);
}

static void add_text_row(struct table *table, const struct diff_row *row, const char *name,
			 int decimals)
{
	const char *direction = row->has_increased ? "grew" : "shrank";

	add_change_cells(table, &row->amount, 1, find_required_decimals(row, decimals), "");
	add_change_cells(table, &row->fraction, 100, 1, "%");
	table_add_cell(table, "%s", row->is_significant ? direction : "");
	table_add_cell(table, "%s", name);
}

static void print_heading(FILE *out, const struct run_set *run_set, const struct diff *diff)
{
	AUTO_FREE char *unit = string_make_printable(run_set->unit);
	size_t changed_count = 0;

	vec_foreach(row, &diff->rows) {
		if (row->is_significant)
			changed_count++;
	}
	fprintf(out, "Self cost in %s a run; runs: %zu before, %zu after.\n", unit,
		diff->run_count[DIFF_BEFORE], diff->run_count[DIFF_AFTER]);
	fprintf(out,
		"The total changed by %+.1f%%, which is %s noise. Functions that changed: %zu.\n",
		100 * diff_change_get_delta(&diff->total.amount) /
			diff->total.amount.mean_by_side[DIFF_BEFORE],
		diff->total.is_significant ? "beyond" : "within", changed_count);
	if (run_set->runs.count == DIFF_SIDE_COUNT)
		fputs("The noise between runs is assumed. To measure it: sonde diff A1 A2 A3 -- B1 "
		      "B2 B3\n",
		      out);
	fputc('\n', out);
}

void diff_print(FILE *out, const struct run_set *run_set, const struct diff *diff, size_t limit)
{
	static const struct table_column columns[] = {
		{ .title = "before", .align_right = true },
		{ .title = "after", .align_right = true },
		{ .title = "change", .align_right = true, .style = TEXT_STYLE_BOLD },
		{ .title = "95%", .align_right = true, .style = TEXT_STYLE_DIM },
		{ .title = "percent", .align_right = true },
		{ .title = "after", .align_right = true },
		{ .title = "points", .align_right = true },
		{ .title = "95%", .align_right = true, .style = TEXT_STYLE_DIM },
		{ .title = "verdict", .style = TEXT_STYLE_BOLD },
		{ .title = "symbol" },
	};
	AUTO_VEC(diff_row_vec) rows = create_sorted_rows(diff);
	struct table table = table_create(columns, ARRAY_SIZE(columns));
	int decimals = strcmp(run_set->unit, "seconds") == 0 ? 3 : 0;

	print_heading(out, run_set, diff);
	add_text_row(&table, &diff->total, "[total]", decimals);
	for (size_t index = 0; index < MIN(rows.count, limit); index++)
		add_text_row(&table, &rows.items[index],
			     string_table_get(&run_set->names, rows.items[index].id), decimals);
	table_finish(&table, out);
	if (rows.count > limit)
		fprintf(out, "... and %zu more; --limit 0 shows all\n", rows.count - limit);
}

static void write_json_change(struct json_writer *json, const struct diff_change *change)
{
	json_write_double(json, "before", change->mean_by_side[DIFF_BEFORE]);
	json_write_double(json, "after", change->mean_by_side[DIFF_AFTER]);
	json_write_double(json, "change", diff_change_get_delta(change));
	report_write_json_interval(json, "change_ci", change->confidence_interval);
}

static void write_json_row(struct json_writer *json, const char *key, const struct diff_row *row,
			   const char *name)
{
	json_begin_object(json, key);
	json_write_string(json, "symbol", name);
	json_write_boolean(json, "significant", row->is_significant);
	json_write_double(json, "p_value", row->p_value);
	write_json_change(json, &row->amount);
	json_begin_object(json, "share");
	write_json_change(json, &row->fraction);
	json_end_object(json);
	json_end_object(json);
}

void diff_print_json(FILE *out, const struct run_set *run_set, const struct diff *diff,
		     size_t limit)
{
	AUTO_VEC(diff_row_vec) rows = create_sorted_rows(diff);
	struct json_writer json = json_begin_document(out, JSON_STYLE_PRETTY);

	json_write_string(&json, "unit", run_set->unit);
	json_write_u64(&json, "runs_before", diff->run_count[DIFF_BEFORE]);
	json_write_u64(&json, "runs_after", diff->run_count[DIFF_AFTER]);
	write_json_row(&json, "total", &diff->total, "[total]");

	json_begin_array(&json, "symbols");
	for (size_t index = 0; index < MIN(rows.count, limit); index++)
		write_json_row(&json, nullptr, &rows.items[index],
			       string_table_get(&run_set->names, rows.items[index].id));
	json_end_array(&json);
	json_end_document(&json);
}
