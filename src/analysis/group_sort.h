/* Sorts the rows of a report and their details. */
#pragma once

#include "analysis/groups.h"

/* Sorts `rows` as `grouping` specifies. Sorts each row's details, and merges those at one address.
 */
void group_sort_rows(struct group_row *rows, size_t row_count, const struct group_source *source,
		     const struct grouping *grouping);
