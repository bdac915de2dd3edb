/* Selects the rows of a flat report, and estimates the recording time for a target precision. */
#include "report/flat_report.h"

#include <math.h>

#include "analysis/precision.h"
#include "analysis/programs.h"
#include "base/error.h"
#include "base/log.h"
#include "report/group_view.h"

/*
 * Without --precision, the hint is printed from the first margin of error on, and targets the
 * second.
 */
constexpr double PRECISION_HINT_THRESHOLD = 0.03;
constexpr double DEFAULT_TARGET_MARGIN = 0.01;

static struct sample_totals get_ranked_totals(const struct flat_report *report,
					      const struct group_row *row)
{
	return report->grouping.by_total ? row->total : row->self;
}

static bool is_image_visible(const struct flat_report *report, const struct profile *profile,
			     uint32_t image)
{
	return !report->only_programs || profile_image_is_program(&profile->images.items[image]);
}

static bool is_name_visible(const struct flat_report *report, const char *symbol)
{
	return (!report->only_symbols.count ||
		name_list_matches_symbol(&report->only_symbols, symbol)) &&
	       !name_list_matches_symbol(&report->hidden_symbols, symbol);
}

/*
 * Returns whether each image contains a sampled leaf. A library that the user names has samples, so
 * its callers stay visible. The caller frees the array.
 */
static bool *find_sampled_images(const struct group_source *source)
{
	const struct profile *profile = source->profile;
	bool *is_sampled = xcalloc(profile->images.count, sizeof(*is_sampled));

	for (size_t stack = STACK_ROOT_COUNT; stack < source->weights->totals_by_stack.count;
	     stack++) {
		if (source->weights->totals_by_stack.items[stack].sample_count)
			is_sampled[profile->locations.items[profile->nodes.items[stack].location]
					   .image] = true;
	}
	return is_sampled;
}

bool *flat_report_find_visible_symbols(const struct flat_report *report,
				       const struct group_source *source)
{
	AUTO_FREE bool *is_sampled = find_sampled_images(source);
	bool *is_visible = xcalloc(source->symbols->entries.count, sizeof(*is_visible));

	for (size_t index = 0; index < source->symbols->entries.count; index++) {
		const struct display_symbol *symbol = &source->symbols->entries.items[index];

		is_visible[index] = is_name_visible(report, symbol->name) &&
				    (is_sampled[symbol->image] ||
				     is_image_visible(report, source->profile, symbol->image));
	}
	return is_visible;
}

static bool is_row_visible(const struct flat_report *report, const struct group_source *source,
			   const struct group_row *row)
{
	const struct display_symbol *symbol =
		&source->symbols->entries.items[group_member_get_symbol(source, &row->member)];

	if (!row->self.sample_count &&
	    (report->no_total || !is_image_visible(report, source->profile, symbol->image)))
		return false;
	if (stack_weights_get_fraction(source->weights, get_ranked_totals(report, row)) <
	    report->threshold)
		return false;
	return !(report->grouping.key_mask & BIT(GROUP_KEY_SYMBOL)) ||
	       is_name_visible(report, symbol->name);
}

static group_table create_visible_rows(const struct flat_report *report,
				       const struct group_source *source)
{
	group_table rows = group_table_create(source, &report->grouping);
	size_t visible_count = 0;

	vec_foreach(row, &rows) {
		if (is_row_visible(report, source, row))
			rows.items[visible_count++] = *row;
		else
			vec_free(&row->details);
	}
	rows.count = visible_count;
	return rows;
}

static struct group_view create_view(const struct flat_report *report,
				     const struct group_source *source, const group_table *rows)
{
	return (struct group_view){
		.source = source,
		.rows = rows->items,
		.row_count = MIN(rows->count, report->limit),
		.key_mask = report->grouping.key_mask,
		.separator = report->separator,
		.omit_titles = report->no_header,
		.omit_total = report->no_total,
		.with_accumulated = report->accumulated,
		.with_details = report->grouping.with_details,
		.full_paths = report->full_paths,
	};
}

struct precision_estimate {
	/* The largest margin of error of any row. */
	double current_margin;
	double target_margin;
	/* The factor by which the sample count must grow to reach `target_margin`. */
	double required_scale;
	/* This is 0 if the duration of the recording is unknown. */
	double required_duration_s;
};

static struct precision_estimate estimate_precision(const struct flat_report *report,
						    const struct group_view *view)
{
	const struct stack_weights *weights = view->source->weights;
	struct precision_estimate estimate = { .target_margin =
						       report->precision ?: DEFAULT_TARGET_MARGIN };

	for (size_t index = 0; index < view->row_count; index++) {
		struct sample_totals totals = get_ranked_totals(report, &view->rows[index]);
		double margin = precision_get_margin_of_error(weights, totals);
		double scale =
			precision_get_required_scale(weights, totals, estimate.target_margin);

		estimate.current_margin = fmax(estimate.current_margin, margin);
		estimate.required_scale = fmax(estimate.required_scale, scale);
	}
	estimate.required_duration_s =
		estimate.required_scale * profile_get_duration_ns(view->source->profile) / NS_PER_S;
	return estimate;
}

static void print_precision_hint(FILE *out, const char *prefix, const struct flat_report *report,
				 const struct group_view *view)
{
	struct precision_estimate estimate = estimate_precision(report, view);
	bool is_machine_readable = report->no_header || report->separator;
	bool is_imprecise = estimate.current_margin >= PRECISION_HINT_THRESHOLD;
	bool needs_hint = report->precision || (is_imprecise && !is_machine_readable);

	if (!view->row_count || !needs_hint)
		return;
	fprintf(out, "%sThe margin of error is +/-%.2f points. ", prefix,
		100 * estimate.current_margin);
	if (estimate.required_scale <= 1) {
		fprintf(out, "That is enough for +/-%g.\n", 100 * estimate.target_margin);
		return;
	}
	fprintf(out, "For +/-%g, record %.1f times as long", 100 * estimate.target_margin,
		ceil(10 * estimate.required_scale) / 10);
	if (estimate.required_duration_s)
		fprintf(out, " (%.1f s)", ceil(10 * estimate.required_duration_s) / 10);
	fputs(".\n", out);
}

void flat_report_print(FILE *out, const struct flat_report *report,
		       const struct group_source *source)
{
	AUTO_GROUP_TABLE group_table rows = create_visible_rows(report, source);
	struct group_view view = create_view(report, source, &rows);

	if (!rows.count) {
		log_info("no row passes the threshold and the lists of symbols");
		return;
	}
	group_view_print(out, &view);
	if (rows.count > view.row_count && !report->no_header && !report->separator)
		fprintf(out, "... and %zu more; --limit 0 shows all\n",
			rows.count - view.row_count);
	print_precision_hint(out, "\n", report, &view);
}

void flat_report_print_csv(FILE *out, const struct flat_report *report,
			   const struct group_source *source)
{
	AUTO_GROUP_TABLE group_table rows = create_visible_rows(report, source);
	struct group_view view = create_view(report, source, &rows);

	group_view_print_csv(out, &view);
	print_precision_hint(stderr, "", report, &view);
}

void flat_report_write_json(struct json_writer *json, const struct flat_report *report,
			    const struct group_source *source)
{
	AUTO_GROUP_TABLE group_table rows = create_visible_rows(report, source);
	struct group_view view = create_view(report, source, &rows);
	struct precision_estimate estimate = estimate_precision(report, &view);

	json_begin_object(json, "precision");
	json_write_double(json, "reached", estimate.current_margin);
	json_write_double(json, "wanted", estimate.target_margin);
	json_write_double(json, "factor", estimate.required_scale);
	json_end_object(json);
	group_view_write_json(json, "symbols", &view);
}
