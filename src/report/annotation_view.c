/* Prints an annotated listing as text or JSON. */
#include "report/annotation_view.h"

#include <inttypes.h>

#include "base/string.h"

constexpr int TOTALS_WIDTH = 16;
constexpr int LOCATION_WIDTH = 8;

static void print_totals(FILE *out, const struct stack_weights *weights,
			 struct sample_totals totals)
{
	if (totals.sample_count)
		fprintf(out, "%8" PRIu64 " %6.2f%%", totals.sample_count,
			100 * stack_weights_get_fraction(weights, totals));
	else
		fprintf(out, "%*s", TOTALS_WIDTH, "");
}

static void print_row(FILE *out, const struct stack_weights *weights,
		      const struct annotation_row *row)
{
	bool has_callee_samples = row->total.sample_count > row->self.sample_count;
	AUTO_FREE char *file = string_make_printable(path_get_basename(row->file));

	if (row->kind == ANNOTATION_HEADING) {
		fprintf(out, "\n%*s%*s  %s\n", TOTALS_WIDTH, "self", TOTALS_WIDTH, "total",
			row->text);
		return;
	}
	print_totals(out, weights, row->self);
	print_totals(out, weights, has_callee_samples ? row->total : (struct sample_totals){});
	if (row->kind == ANNOTATION_SOURCE)
		fprintf(out, "  %*" PRIu32 ":", LOCATION_WIDTH, row->line);
	else if (row->kind == ANNOTATION_INSTRUCTION)
		fprintf(out, "  %*" PRIx64 ":", LOCATION_WIDTH, row->address);
	else if (row->kind == ANNOTATION_CONTEXT)
		fprintf(out, "  %s:%" PRIu32, file, row->line);

	const char *text = row->text;
	if (row->kind == ANNOTATION_CONTEXT)
		text += strspn(text, " ");
	fprintf(out, "%s%s\n", *text ? "  " : "", text);
}

void annotation_print(FILE *out, const struct annotation_report *report)
{
	const struct annotation *annotation = report->annotation;
	AUTO_FREE char *symbol = string_make_printable(report->symbol);
	AUTO_FREE char *image = string_make_printable(report->image);
	double fraction = stack_weights_get_fraction(report->weights, annotation->self);
	struct confidence_interval interval =
		stack_weights_get_confidence_interval(report->weights, fraction);

	fprintf(out,
		"\n%s in %s\n%" PRIu64 " samples, self %.2f%% (95%% CI %.1f-%.1f), total %.2f%%\n",
		symbol, image, annotation->self.sample_count, 100 * fraction, 100 * interval.low,
		100 * interval.high,
		100 * stack_weights_get_fraction(report->weights, annotation->total));
	vec_foreach(row, &annotation->rows)
		print_row(out, report->weights, row);
}

static void write_json_totals(struct json_writer *json, const struct stack_weights *weights,
			      struct sample_totals self, struct sample_totals total)
{
	json_write_u64(json, "self", self.sample_count);
	json_write_u64(json, "total", total.sample_count);
	json_write_double(json, "self_share", stack_weights_get_fraction(weights, self));
	json_write_double(json, "total_share", stack_weights_get_fraction(weights, total));
}

/* Writes the rows of the given `kind` as the array `key`. */
static void write_json_rows(struct json_writer *json, const char *key,
			    const struct annotation_report *report, enum annotation_row_kind kind)
{
	json_begin_array(json, key);
	vec_foreach(row, &report->annotation->rows) {
		if (row->kind != kind)
			continue;
		json_begin_object(json, nullptr);
		if (kind == ANNOTATION_INSTRUCTION) {
			AUTO_FREE char *address = xasprintf("0x%" PRIx64, row->address);

			json_write_string(json, "address", address);
		}
		json_write_string(json, "file", row->file);
		json_write_u64(json, "line", row->line);
		json_write_string(json, "text", row->text);
		write_json_totals(json, report->weights, row->self, row->total);
		json_end_object(json);
	}
	json_end_array(json);
}

void annotation_write_json(struct json_writer *json, const struct annotation_report *report)
{
	json_begin_object(json, nullptr);
	json_write_string(json, "symbol", report->symbol);
	json_write_string(json, "image", report->image);
	write_json_totals(json, report->weights, report->annotation->self,
			  report->annotation->total);
	write_json_rows(json, "lines", report, ANNOTATION_SOURCE);
	write_json_rows(json, "instructions", report, ANNOTATION_INSTRUCTION);
	json_end_object(json);
}
