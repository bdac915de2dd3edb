/* Sorts the rows of a report and their details. */
#include "analysis/group_sort.h"

struct sort_context {
	const struct group_source *source;
	const struct grouping *grouping;
};

static int compare_by_key(const struct group_source *source, const struct group_member *left,
			  const struct group_member *right, enum group_key key)
{
	struct group_key_value left_value = group_key_get_value(source, left, key);
	struct group_key_value right_value = group_key_get_value(source, right, key);
	int order = strcmp(left_value.text ?: "", right_value.text ?: "");

	return order ?: COMPARE(left_value.number, right_value.number);
}

static int compare_by_weight(const struct group_row *left, const struct group_row *right,
			     bool by_total)
{
	int self_order = sample_totals_compare_descending(left->self, right->self);
	int total_order = sample_totals_compare_descending(left->total, right->total);

	if (by_total)
		return total_order ?: self_order;
	return self_order ?: total_order;
}

static int compare_rows(const void *left_pointer, const void *right_pointer, void *context_pointer)
{
	const struct sort_context *context = context_pointer;
	const struct grouping *grouping = context->grouping;
	const struct group_row *left = grouping->reverse ? right_pointer : left_pointer;
	const struct group_row *right = grouping->reverse ? left_pointer : right_pointer;
	int order = 0;

	for (size_t index = 0; index < grouping->order_count && !order; index++) {
		enum group_key key = grouping->order[index];

		if (key == GROUP_KEY_WEIGHT)
			order = sample_totals_compare_descending(left->self, right->self);
		else
			order = compare_by_key(context->source, &left->member, &right->member, key);
	}
	if (!order)
		order = compare_by_weight(left, right, grouping->by_total);
	for (int key = GROUP_KEY_COUNT - 1; key >= 0 && !order; key--) {
		if (grouping->key_mask & BIT(key))
			order = compare_by_key(context->source, &left->member, &right->member, key);
	}
	return order;
}

static int compare_details(const void *left_pointer, const void *right_pointer,
			   void *context_pointer)
{
	const struct sort_context *context = context_pointer;
	const struct group_detail *left = left_pointer, *right = right_pointer;
	int order = compare_by_key(context->source, &left->member, &right->member, GROUP_KEY_IMAGE);

	return order
		       ?: compare_by_key(context->source, &left->member, &right->member,
					 GROUP_KEY_ADDRESS);
}

static void merge_details(struct group_row *row, struct sort_context *context)
{
	struct group_detail *details = row->details.items;
	size_t last_index = 0;

	if (!details)
		return;
	qsort_r(details, row->details.count, sizeof(*details), compare_details, context);
	for (size_t index = 1; index < row->details.count; index++) {
		if (compare_details(&details[last_index], &details[index], context))
			details[++last_index] = details[index];
		else
			sample_totals_add(&details[last_index].self, details[index].self);
	}
	row->details.count = last_index + 1;
}

void group_sort_rows(struct group_row *rows, size_t row_count, const struct group_source *source,
		     const struct grouping *grouping)
{
	struct sort_context context = { source, grouping };

	for (size_t index = 0; index < row_count; index++)
		merge_details(&rows[index], &context);
	if (row_count)
		qsort_r(rows, row_count, sizeof(*rows), compare_rows, &context);
}
