/* Prints the counts of `sonde stat` as a table, separated values or JSON. */
#include "report/stat_view.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/json.h"
#include "report/table.h"

/* How each format says that a row has no count. */
static const struct {
	const char *label, *json_name;
} status_names[] = {
	[STAT_STATUS_COUNTED] = { .json_name = "counted" },
	[STAT_STATUS_NOT_SUPPORTED] = { .label = "not supported", .json_name = "not_supported" },
	[STAT_STATUS_NOT_PERMITTED] = { .label = "not counted", .json_name = "not_permitted" },
	[STAT_STATUS_NOT_SCHEDULED] = { .label = "not counted", .json_name = "not_scheduled" },
	[STAT_STATUS_DETACHED] = { .label = "not counted", .json_name = "detached" },
};

static bool is_counted(const struct stat_row *row)
{
	return row->status == STAT_STATUS_COUNTED && row->counts.count;
}

/* Returns the mean of the counts in the row's unit. */
static struct mean_estimate estimate_row_mean(const struct stat_row *row)
{
	struct mean_estimate estimate =
		statistics_estimate_mean(row->counts.items, row->counts.count);

	if (row->scale) {
		estimate.mean *= row->scale;
		estimate.margin_of_error *= row->scale;
	}
	return estimate;
}

static double convert_to_display_unit(const struct stat_row *row, double count)
{
	return row->is_time ? count / NS_PER_MS : count;
}

static bool has_fractions(const struct stat_row *row)
{
	return row->scale && row->scale != floor(row->scale);
}

static int get_decimal_count(const struct stat_row *row)
{
	return row->is_time || has_fractions(row) ? 2 : 0;
}

/* Returns the mean count of the event called `name`, ignoring its modifiers, or 0. */
static double find_event_mean(const stat_table *rows, const char *name)
{
	vec_foreach(row, rows)
		if (strcspn(row->name, ":") == strlen(name) &&
		    !strncmp(row->name, name, strlen(name)) && is_counted(row) && !row->omits_cpus)
			return estimate_row_mean(row).mean;
	return 0;
}

/* Adds the cell that explains why `row` has no count. */
static void add_status_cell(struct table *table, const struct stat_row *row)
{
	if (row->status == STAT_STATUS_NOT_PERMITTED)
		table_add_cell(table, "requires root or CAP_PERFMON");
	else if (row->status == STAT_STATUS_NOT_SCHEDULED)
		table_add_cell(table, "never scheduled on its PMU");
	else if (row->status == STAT_STATUS_DETACHED)
		table_add_cell(table,
			       "at least %.*f; the kernel stopped counting at the exec of %s",
			       get_decimal_count(row),
			       convert_to_display_unit(row, estimate_row_mean(row).mean),
			       row->detached_program);
	else
		table_add_empty_cell(table);
}

static void add_comment_cell(struct table *table, const stat_table *rows,
			     const struct stat_row *row)
{
	static const struct {
		const char *event, *denominator, *format;
		double scale;
	} ratios[] = {
		{ .event = "task-clock",
		  .denominator = "elapsed",
		  .format = "%.2f CPUs busy",
		  .scale = 1 },
		{ .event = "cycles",
		  .denominator = "task-clock",
		  .format = "%.2f GHz",
		  .scale = 1 },
		{ .event = "instructions",
		  .denominator = "cycles",
		  .format = "%.2f per cycle",
		  .scale = 1 },
		{ .event = "branch-misses",
		  .denominator = "branches",
		  .format = "%.2f%% of branches",
		  .scale = 100 },
		{ .event = "cache-misses",
		  .denominator = "cache-references",
		  .format = "%.2f%% of references",
		  .scale = 100 },
	};

	if (row->omits_cpus) {
		table_add_cell(table, "on some CPUs only: counted for %.0f%% of the time",
			       100 * row->min_running_fraction);
		return;
	}
	if (row->min_running_fraction < 1) {
		table_add_cell(table, "scaled up: counted for %.0f%% of the time",
			       100 * row->min_running_fraction);
		return;
	}
	for (size_t index = 0; index < ARRAY_SIZE(ratios); index++) {
		double denominator = find_event_mean(rows, ratios[index].denominator);

		if (denominator &&
		    !strncmp(row->name, ratios[index].event, strlen(ratios[index].event))) {
			table_add_cell(table, ratios[index].format,
				       ratios[index].scale * estimate_row_mean(row).mean /
					       denominator);
			return;
		}
	}
	if (row->is_uncore)
		table_add_cell(table, "whole system");
	else if (row->is_from_rusage)
		table_add_cell(table, "from rusage");
	else
		table_add_empty_cell(table);
}

void stat_print(FILE *out, const stat_table *rows)
{
	bool has_repeats = rows->items[0].counts.count > 1;
	const struct table_column columns[] = {
		{ .title = has_repeats ? "mean" : "count", .align_right = true },
		{ .title = has_repeats ? "95% CI" : "", .align_right = true },
		{ .title = "" },
		{ .title = "event" },
		{ .title = "", .style = TEXT_STYLE_DIM },
	};
	struct table table = table_create(columns, ARRAY_SIZE(columns));

	vec_foreach(row, rows) {
		struct mean_estimate estimate = estimate_row_mean(row);
		int decimals = get_decimal_count(row);

		if (is_counted(row))
			table_add_cell(&table, "%.*f", decimals,
				       convert_to_display_unit(row, estimate.mean));
		else
			table_add_cell(&table, "%s", status_names[row->status].label);
		if (is_counted(row) && has_repeats)
			table_add_cell(&table, "± %.*f", decimals,
				       convert_to_display_unit(row, estimate.margin_of_error));
		else
			table_add_empty_cell(&table);
		table_add_cell(&table, "%s", row->is_time ? "ms" : row->unit ?: "");
		table_add_cell(&table, "%s", row->name);
		if (is_counted(row))
			add_comment_cell(&table, rows, row);
		else
			add_status_cell(&table, row);
	}
	table_finish(&table, out);
}

void stat_print_separated(FILE *out, const stat_table *rows, const char *separator)
{
	vec_foreach(row, rows) {
		struct mean_estimate estimate = estimate_row_mean(row);

		if (is_counted(row))
			fprintf(out, "%.*f", get_decimal_count(row),
				convert_to_display_unit(row, estimate.mean));
		else
			fprintf(out, "<%s>", status_names[row->status].label);
		fprintf(out, "%s%s%s%s", separator, row->is_time ? "msec" : row->unit ?: "", separator,
			row->name);
		if (rows->items[0].counts.count > 1)
			fprintf(out, "%s%.2f%%", separator,
				estimate.mean ? 100 * estimate.margin_of_error / estimate.mean : 0);
		fprintf(out, "%s%.2f\n", separator,
			row->status == STAT_STATUS_NOT_PERMITTED ? 0
								 : 100 * row->min_running_fraction);
	}
}

/* Writes `count`, a value of `row`, which `round_count` rounds unless the row has fractions. */
static void write_json_count(struct json_writer *json, const char *key, const struct stat_row *row,
			     double count, double (*round_count)(double))
{
	if (has_fractions(row))
		json_write_double(json, key, count);
	else
		json_write_u64(json, key, round_count(count));
}

static void write_json_row(struct json_writer *json, const struct stat_row *row)
{
	struct mean_estimate estimate = estimate_row_mean(row);

	json_write_string(json, "name", row->name);
	json_write_boolean(json, "supported", row->status != STAT_STATUS_NOT_SUPPORTED);
	json_write_string(json, "status", status_names[row->status].json_name);
	if (row->status == STAT_STATUS_NOT_SUPPORTED)
		return;
	json_write_string(json, "unit", row->is_time ? "ns" : row->unit ?: "events");
	if (row->status == STAT_STATUS_DETACHED)
		write_json_count(json, "min_count", row, estimate.mean, floor);
	if (!is_counted(row))
		return;
	write_json_count(json, "count", row, estimate.mean, round);
	json_write_double(json, "running", row->min_running_fraction);
	if (row->is_from_rusage)
		json_write_string(json, "source", "rusage");
	if (row->counts.count > 1) {
		json_begin_array(json, "count_ci");
		write_json_count(json, nullptr, row,
				 fmax(estimate.mean - estimate.margin_of_error, 0), floor);
		write_json_count(json, nullptr, row, estimate.mean + estimate.margin_of_error,
				 ceil);
		json_end_array(json);
	}
}

void stat_print_json(FILE *out, const stat_table *rows)
{
	struct json_writer json = json_begin_document(out, JSON_STYLE_PRETTY);

	json_write_u64(&json, "runs", rows->items[0].counts.count);
	json_begin_array(&json, "events");
	vec_foreach(row, rows) {
		json_begin_object(&json, nullptr);
		write_json_row(&json, row);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_document(&json);
}
