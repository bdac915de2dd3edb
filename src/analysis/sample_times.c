/* Computes the timestamps of the samples in a row, and slices a row by sample index. */
#include "analysis/sample_times.h"

struct sample_times sample_times_from_row(const struct profile *profile, size_t row)
{
	const struct sample_table *samples = &profile->samples;
	struct sample_times times = {
		.first_ns = samples->timestamp_ns[row],
		.sample_count = sample_table_get_sample_count(samples, row),
	};
	bool is_wait =
		profile->events.items[samples->event[row]].flags & PROFILE_EVENT_FLAG_OFF_CPU;

	if (!is_wait || times.sample_count < 2 || !times.first_ns)
		return times;

	/*
	 * No sample is later than the end of the recording. The first release stored time without a
	 * stack with the timestamp of its end, so such a row is moved back.
	 */
	uint64_t end_ns = MAX(profile->end_timestamp_ns, times.first_ns);
	uint64_t last_index = times.sample_count - 1;

	times.interval_ns = MIN(samples->weight[row] / times.sample_count, end_ns / last_index);
	times.first_ns = MIN(times.first_ns, end_ns - last_index * times.interval_ns);
	return times;
}

uint64_t sample_times_count_until(const struct sample_times *times, uint64_t timestamp_ns)
{
	if (timestamp_ns < times->first_ns)
		return 0;
	if (!times->interval_ns)
		return times->sample_count;

	uint64_t last_index = (timestamp_ns - times->first_ns) / times->interval_ns;
	return MIN(last_index, times->sample_count - 1) + 1;
}

struct sample_row sample_times_slice_row(const struct sample_times *times, struct sample_row row,
					 uint64_t first_index, uint64_t end_index)
{
	uint64_t sample_weight = row.weight / times->sample_count;
	/* The last sample gets the remainder, so that the slices sum to the row's weight. */
	uint64_t end_weight =
		end_index == times->sample_count ? row.weight : end_index * sample_weight;

	row.timestamp_ns = sample_times_get_timestamp(times, first_index);
	row.weight = end_weight - first_index * sample_weight;
	return row;
}
