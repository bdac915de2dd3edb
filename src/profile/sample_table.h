/* The samples of a profile, stored as one array for each column. */
#pragma once

#include "base/util.h"

/*
 * Calls `X(type, name)` for each column that every sample has. A new column needs an entry here
 * and an encoding in profile_file/sample_codec.c.
 *
 * timestamp_ns  the time on the sample clock, or 0 if unknown
 * weight        the number of events or nanoseconds that the row represents
 * stack         the id of the leaf node
 * thread        an index into the profile's threads
 * cpu           the CPU number, or NO_ID if unknown
 * event         an index into the profile's events
 */
#define FOR_EACH_SAMPLE_COLUMN(X) \
	X(uint64_t, timestamp_ns) \
	X(uint64_t, weight)       \
	X(uint32_t, stack)        \
	X(uint32_t, thread)       \
	X(uint32_t, cpu)          \
	X(uint16_t, event)

// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses
#define DECLARE_SAMPLE_CELL(type, name) type name;
#define DECLARE_SAMPLE_COLUMN(type, name) type *name;
// NOLINTEND(bugprone-macro-parentheses)

struct sample_row {
	FOR_EACH_SAMPLE_COLUMN(DECLARE_SAMPLE_CELL)
};

/* A zeroed table is empty. */
struct sample_table {
	size_t row_count, capacity;
	FOR_EACH_SAMPLE_COLUMN(DECLARE_SAMPLE_COLUMN)
	/*
	 * The number of samples in each row of aggregated input, or nullptr if every row has one.
	 */
	uint64_t *sample_count;
};

void sample_table_free(struct sample_table *samples);

/* Ensures capacity for `extra_row_count` more rows. */
void sample_table_reserve(struct sample_table *samples, size_t extra_row_count);

/* Appends `row`, which represents `sample_count` samples. */
void sample_table_append(struct sample_table *samples, const struct sample_row *row,
			 uint64_t sample_count);

void sample_table_move_row(struct sample_table *samples, size_t source_index,
			   size_t destination_index);

/* Removes the first `row_count` rows. */
void sample_table_remove_prefix(struct sample_table *samples, size_t row_count);

/* Sorts the rows by timestamp. The sort is stable. */
void sample_table_sort(struct sample_table *samples);

/* Returns a read-only view of `row_count` rows from `first_index`. It borrows from `samples`. */
struct sample_table sample_table_get_slice(const struct sample_table *samples, size_t first_index,
					   size_t row_count);

static inline struct sample_row sample_table_get_row(const struct sample_table *samples,
						     size_t row_index)
{
#define LOAD_SAMPLE_CELL(type, name) .name = samples->name[row_index],
	return (struct sample_row){ FOR_EACH_SAMPLE_COLUMN(LOAD_SAMPLE_CELL) };
#undef LOAD_SAMPLE_CELL
}

static inline uint64_t sample_table_get_sample_count(const struct sample_table *samples,
						     size_t row_index)
{
	return samples->sample_count ? samples->sample_count[row_index] : 1;
}
