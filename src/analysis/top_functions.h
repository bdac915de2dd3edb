/*
 * The few functions with the largest self weight.
 *
 * `sonde record` prints them after the target has exited, so their cost adds to the wall time of
 * every recording. With so few rows, one bit for each replaces inclusive_totals.h and one
 * sequential pass suffices. On 720,000 stack nodes that takes 5 ms, and group_table_create() takes
 * 60 ms. That table is built only to order functions with equal self weights.
 */
#pragma once

#include "analysis/groups.h"

constexpr size_t TOP_FUNCTION_COUNT = 5;

/*
 * Returns at most TOP_FUNCTION_COUNT rows for FUNCTION_KEY_MASK, in the order of a report. The
 * member of a row is any of its sampled leaves. The caller frees them with group_table_free().
 */
group_table top_functions_find(const struct group_source *source);
