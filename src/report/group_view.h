/* Renders the rows of a flat report as a table, CSV or JSON. */
#pragma once

#include "analysis/groups.h"
#include "base/json.h"

struct group_view {
	const struct group_source *source;
	const struct group_row *rows;
	size_t row_count;
	uint64_t key_mask;
	/* The text between the table's cells, or nullptr for aligned columns. */
	const char *separator;
	bool omit_titles, omit_total;
	/* Whether the table omits the confidence interval of the total column. */
	bool omit_total_interval;
	bool with_accumulated, with_details, full_paths;
};

void group_view_print(FILE *out, const struct group_view *view);
/* Prints a blank line and a compact table of `rows`, which are grouped by FUNCTION_KEY_MASK. */
void group_view_print_functions(FILE *out, const struct group_source *source,
				const struct group_row *rows, size_t row_count);
/* Prints RFC 4180 CSV. With `with_details`, each line is one address, not one row. */
void group_view_print_csv(FILE *out, const struct group_view *view);
/* Writes the rows as the array `key`. */
void group_view_write_json(struct json_writer *json, const char *key,
			   const struct group_view *view);
