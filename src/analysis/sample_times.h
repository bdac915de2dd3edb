/*
 * The timestamps of the samples in a row. An off-CPU row is a wait, whose samples are evenly spaced
 * over a duration equal to its weight. The samples of any other row have the same timestamp.
 */
#pragma once

#include "profile/profile.h"

struct sample_times {
	uint64_t first_ns;
	/* The time between consecutive samples, or 0 if all are at `first_ns`. */
	uint64_t interval_ns;
	uint64_t sample_count;
};

struct sample_times sample_times_from_row(const struct profile *profile, size_t row);

static inline uint64_t sample_times_get_timestamp(const struct sample_times *times,
						  uint64_t sample_index)
{
	return times->first_ns + sample_index * times->interval_ns;
}

/* Returns the number of samples whose timestamp is at most `timestamp_ns`. */
uint64_t sample_times_count_until(const struct sample_times *times, uint64_t timestamp_ns);

/* Returns a row for the samples of `row` from `first_index` up to, but excluding, `end_index`. */
struct sample_row sample_times_slice_row(const struct sample_times *times, struct sample_row row,
					 uint64_t first_index, uint64_t end_index);
