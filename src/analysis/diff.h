/* The changes between two sets of runs, and their statistical significance. See docs/diff.md. */
#pragma once

#include "analysis/stack_weights.h"

enum diff_side { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDE_COUNT };

struct diff_run {
	enum diff_side side;
	/* The amount of each row, in any one unit. Rows past the end have the amount 0. */
	VEC(double) amounts;
	/* The amount that one sample represents. */
	double amount_per_sample;
};

/*
 * The mean of each side, and the 95% confidence interval of after minus before. The intervals of
 * the amounts hold for all rows together. They contain the measured change, but the correction for
 * the machine's speed can move their center.
 */
struct diff_change {
	double mean_by_side[DIFF_SIDE_COUNT];
	struct confidence_interval confidence_interval;
};

struct diff_row {
	uint32_t id;
	struct diff_change amount, fraction;
	/* The p-value before the correction for multiple comparisons. */
	double p_value;
	/* Whether the confidence interval of `amount` excludes 0. */
	bool is_significant;
	/* Whether that interval is above 0. */
	bool has_increased;
};

struct diff {
	/* Indexed by row id. A row may represent anything, such as a symbol or a stack. */
	VEC(struct diff_row) rows;
	struct diff_row total;
	size_t run_count[DIFF_SIDE_COUNT];
};

/*
 * Compares `runs`. Each side needs at least one run, and each run a nonzero amount. The caller
 * frees the result with diff_free().
 */
struct diff diff_create(const struct diff_run *runs, size_t run_count, size_t row_count);
void diff_free(struct diff *diff);
#define AUTO_DIFF AUTO(diff_free)

static inline double diff_change_get_delta(const struct diff_change *change)
{
	return change->mean_by_side[DIFF_AFTER] - change->mean_by_side[DIFF_BEFORE];
}
