/* Builds the flat table from the rows that are grouped by symbol and image. */
#include "analysis/flat.h"

#include "analysis/groups.h"

flat_table flat_table_create(const struct profile *profile, const struct stack_weights *weights,
			     const struct display_symbol_table *symbols)
{
	struct group_source source = { .profile = profile, .weights = weights, .symbols = symbols };
	struct grouping grouping = { .key_mask = FUNCTION_KEY_MASK };
	AUTO_GROUP_TABLE group_table groups = group_table_create(&source, &grouping);
	flat_table table = {};

	vec_reserve(&table, groups.count);
	vec_foreach(row, &groups) {
		uint32_t symbol = group_member_get_symbol(&source, &row->member);

		vec_push(&table, (struct flat_row){ .symbol = symbols->entries.items[symbol],
						    .self = row->self,
						    .total = row->total });
	}
	return table;
}
