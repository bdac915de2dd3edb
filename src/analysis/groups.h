/* The rows of a report: samples summed by any combination of group keys. */
#pragma once

#include "analysis/group_keys.h"

/* The samples of a row that were taken at one address. */
struct group_detail {
	struct group_member member;
	struct sample_totals self;
};

struct group_row {
	/* The member with the lowest address. */
	struct group_member member;
	/* The samples whose leaf is in the group. */
	struct sample_totals self;
	/* The samples with at least one frame in the group. */
	struct sample_totals total;
	/* The details are sorted by address. */
	VEC(struct group_detail) details;
};

typedef VEC(struct group_row) group_table;

struct grouping {
	uint64_t key_mask;
	bool with_details;
	/* Rows are sorted by these keys, then by descending weight, then by their other keys. */
	enum group_key order[GROUP_KEY_COUNT + 1];
	size_t order_count;
	/* Whether the weight is the total instead of the self weight. */
	bool by_total;
	bool reverse;
};

group_table group_table_create(const struct group_source *source, const struct grouping *grouping);
void group_table_free(group_table *table);
#define AUTO_GROUP_TABLE AUTO(group_table_free)
