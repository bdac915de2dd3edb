/* Parses the time ranges of the --time option. */
#include "analysis/time_spans.h"

#include <ctype.h>
#include <math.h>

#include "analysis/sample_times.h"
#include "base/sort.h"

static bool consume_character(const char **position, char expected)
{
	if (**position != expected)
		return false;
	++*position;
	return true;
}

static bool parse_decimal(const char **position, long double *ret)
{
	char *end;

	if (!isdigit((unsigned char)**position) && **position != '.')
		return false;
	*ret = strtold(*position, &end);
	if (end == *position)
		return false;
	*position = end;
	return true;
}

static uint64_t add_offset(uint64_t origin_ns, long double offset_ns)
{
	return fminl(origin_ns + roundl(offset_ns), UINT64_MAX);
}

/* Parses a range of percentages. "10%/2" is the second tenth. "10%" and "0%-10%" are the first. */
static bool parse_percent_range(const char **position, struct number_range profile_range,
				struct number_range *ret)
{
	long double start_percent = 0, end_percent, slice_number,
		    ns_per_percent = (profile_range.last - profile_range.first) / 100.0L;

	if (!parse_decimal(position, &end_percent) || !consume_character(position, '%'))
		return false;
	if (consume_character(position, '/')) {
		if (!parse_decimal(position, &slice_number) || slice_number < 1)
			return false;
		start_percent = end_percent * (slice_number - 1);
		end_percent *= slice_number;
	} else if (consume_character(position, '-')) {
		start_percent = end_percent;
		if (!parse_decimal(position, &end_percent) || !consume_character(position, '%'))
			return false;
	}
	if (!(start_percent < end_percent && end_percent <= 100))
		return false;
	ret->first = add_offset(profile_range.first, start_percent * ns_per_percent);
	ret->last = add_offset(profile_range.first, end_percent * ns_per_percent);
	/* The bounds are inclusive, and adjacent slices must not overlap. */
	if (start_percent > 0)
		ret->first++;
	return true;
}

/* Parses a bound in seconds. If the bound is omitted, `*ret` is not changed. */
static bool parse_bound(const char **position, uint64_t start_ns, uint64_t *ret)
{
	bool is_relative = consume_character(position, '+');
	long double seconds;

	if (!parse_decimal(position, &seconds))
		return !is_relative;
	*ret = add_offset(is_relative ? start_ns : 0, seconds * NS_PER_S);
	return true;
}

static bool parse_seconds_range(const char **position, uint64_t start_ns, struct number_range *ret)
{
	*ret = (struct number_range){ 0, UINT64_MAX };
	return parse_bound(position, start_ns, &ret->first) &&
	       (!consume_character(position, ',') || parse_bound(position, start_ns, &ret->last)) &&
	       ret->first <= ret->last;
}

static struct number_range find_timestamp_range(const struct profile *profile)
{
	size_t row_count = profile->samples.row_count;
	struct number_range profile_range = { row_count ? UINT64_MAX : 0, 0 };

	for (size_t row = 0; row < row_count; row++) {
		struct sample_times times = sample_times_from_row(profile, row);
		uint64_t last_ns =
			sample_times_get_timestamp(&times, saturating_sub(times.sample_count, 1));

		profile_range.first = MIN(profile_range.first, times.first_ns);
		profile_range.last = MAX(profile_range.last, last_ns);
	}
	return profile_range;
}

static int compare_range_starts(const void *left, const void *right)
{
	const struct number_range *left_range = left, *right_range = right;

	return COMPARE(left_range->first, right_range->first);
}

/* Sorts the ranges of `set`, which is not empty, and merges those that overlap. */
static void merge_ranges(number_set *set)
{
	struct number_range *merged = set->items;

	qsort(set->items, set->count, sizeof(*set->items), compare_range_starts);
	vec_foreach(range, set) {
		if (range->first <= merged->last)
			merged->last = MAX(merged->last, range->last);
		else
			*++merged = *range;
	}
	set->count = merged - set->items + 1;
}

struct error *time_spans_parse(number_set *set, const char *text, const struct profile *profile)
{
	if (!text)
		return nullptr;

	struct number_range profile_range = find_timestamp_range(profile), range;
	bool is_percent = strchr(text, '%');
	const char *position = text;

	do {
		bool is_valid =
			is_percent ? parse_percent_range(&position, profile_range, &range)
				   : parse_seconds_range(&position, profile_range.first, &range);

		if (!is_valid || (*position && *position != (is_percent ? ',' : ' ')))
			return error_create(
				"expected START,END in seconds (+2.5 counts from the first "
				"sample), or percentages such as 10%%-30%% or 10%%/2, not '%s'",
				text);
		vec_push(set, range);
		if (*position)
			position++;
	} while (*position);
	if (profile->samples.row_count && !profile_range.last)
		return error_create("the profile's samples have no timestamps");
	merge_ranges(set);
	return nullptr;
}
