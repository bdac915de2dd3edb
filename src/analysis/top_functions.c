/* Selects the functions with the largest self weight, and sums their totals with bit masks. */
#include "analysis/top_functions.h"

#include "analysis/symbol_masks.h"
#include "base/bits.h"

static_assert(TOP_FUNCTION_COUNT <= 8, "a symbol mask has one bit for each row");

struct leaf_totals {
	struct sample_totals self;
	/* Any sampled stack whose leaf is the symbol. */
	uint32_t stack;
};

/* Returns an array that is indexed by symbol id. The caller frees it. */
static struct leaf_totals *sum_leaves(const struct group_source *source)
{
	const struct stack_weights *weights = source->weights;
	struct leaf_totals *leaves = xcalloc(source->symbols->entries.count, sizeof(*leaves));

	for (uint32_t stack = 0; stack < weights->totals_by_stack.count; stack++) {
		if (!weights->totals_by_stack.items[stack].sample_count)
			continue;

		uint32_t symbol =
			display_symbol_table_get_leaf(source->symbols, source->profile, stack);
		sample_totals_add(&leaves[symbol].self, weights->totals_by_stack.items[stack]);
		leaves[symbol].stack = stack;
	}
	return leaves;
}

static size_t find_max_symbol(const struct leaf_totals *leaves, size_t symbol_count)
{
	size_t max_symbol = 0;

	for (size_t symbol = 1; symbol < symbol_count; symbol++) {
		if (sample_totals_compare_descending(leaves[symbol].self, leaves[max_symbol].self) <
		    0)
			max_symbol = symbol;
	}
	return max_symbol;
}

/* Sets the total of each row. Bit N of `mask_by_symbol` is set for the symbol of row N. */
static void sum_totals(const struct group_source *source, const uint8_t *mask_by_symbol,
		       group_table *rows)
{
	const struct stack_weights *weights = source->weights;
	AUTO_FREE uint8_t *mask_by_stack =
		symbol_masks_compute_by_stack(source->profile, source->symbols, mask_by_symbol);

	memset(mask_by_stack, mask_by_symbol[SYMBOL_NO_FRAMES], STACK_ROOT_COUNT);
	for (size_t stack = 0; stack < weights->totals_by_stack.count; stack++) {
		for (unsigned mask = mask_by_stack[stack]; mask; mask &= mask - 1)
			sample_totals_add(&rows->items[bits_count_trailing_zeros(mask)].total,
					  weights->totals_by_stack.items[stack]);
	}
}

/* Returns the first rows of the complete table, whose sort order also resolves ties. */
static group_table find_in_complete_table(const struct group_source *source)
{
	group_table rows =
		group_table_create(source, &(struct grouping){ .key_mask = FUNCTION_KEY_MASK });

	while (rows.count > TOP_FUNCTION_COUNT ||
	       (rows.count && !vec_get_last(&rows)->self.sample_count))
		rows.count--;
	return rows;
}

group_table top_functions_find(const struct group_source *source)
{
	size_t symbol_count = source->symbols->entries.count;
	AUTO_FREE struct leaf_totals *leaves = sum_leaves(source);
	AUTO_FREE uint8_t *mask_by_symbol = xcalloc(symbol_count, sizeof(uint8_t));
	group_table rows = {};

	while (rows.count < TOP_FUNCTION_COUNT) {
		size_t symbol = find_max_symbol(leaves, symbol_count);
		struct leaf_totals *leaf = &leaves[symbol];

		if (!leaf->self.sample_count)
			break;

		struct group_member member = group_member_get_leaf(
			source->profile, (struct group_member){}, leaf->stack);
		mask_by_symbol[symbol] = BIT(rows.count);
		vec_push(&rows, (struct group_row){ .member = member, .self = leaf->self });
		leaf->self = (struct sample_totals){};

		struct sample_totals next_self = leaves[find_max_symbol(leaves, symbol_count)].self;
		if (sample_totals_compare_descending(vec_get_last(&rows)->self, next_self) == 0) {
			group_table_free(&rows);
			return find_in_complete_table(source);
		}
	}
	if (rows.count)
		sum_totals(source, mask_by_symbol, &rows);
	return rows;
}
