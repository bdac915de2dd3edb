/* The flat report of one event: its row selection and its precision hint. */
#pragma once

#include <stdio.h>

#include "analysis/groups.h"
#include "analysis/name_list.h"
#include "base/json.h"

struct flat_report {
	struct grouping grouping;
	/* These options hide rows and do not change any percentage. */
	string_vec only_symbols, hidden_symbols;
	bool only_programs;
	/* The minimum fraction of the total weight that a row needs. */
	double threshold;
	size_t limit;

	/* The target margin of error as a fraction, or 0 if the user set none. */
	double precision;
	const char *separator;
	bool no_header, no_total, accumulated, full_paths;
};

void flat_report_print(FILE *out, const struct flat_report *report,
		       const struct group_source *source);
/* Prints the rows as CSV to `out`, and the precision hint to standard error. */
void flat_report_print_csv(FILE *out, const struct flat_report *report,
			   const struct group_source *source);
/* Writes the members "precision" and "symbols". */
void flat_report_write_json(struct json_writer *json, const struct flat_report *report,
			    const struct group_source *source);

/*
 * Returns, for each display symbol, whether the symbol and image options of `report` select it. The
 * caller frees the array.
 */
bool *flat_report_find_visible_symbols(const struct flat_report *report,
				       const struct group_source *source);
