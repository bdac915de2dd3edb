/* Simulates pairs of run sets, and tests the false positive rate and the power of diff_create(). */
#include "analysis/diff.h"

#include <math.h>

#include "support/test.h"

constexpr int SAMPLES_PER_RUN = 1500;
constexpr int TRIAL_COUNT = 500;
constexpr int MAX_RUNS_PER_SIDE = 5;

/* Row 0 has `fraction` of the time. The other rows divide the remainder as 1, 1/2, 1/3 and so on.
 */
struct scenario {
	size_t row_count, runs_per_side;
	double fraction;
	/* The factors by which row 0 and the other rows are multiplied on the after side. */
	double first_row_scale, other_rows_scale;
	double speed_deviation, row_deviation;
};

/* The percentages of the trials in which a change was reported as significant. */
struct detection_rates {
	double any, first_row, other_rows, total;
};

static double draw_uniform(uint64_t *rng_state)
{
	return ((random_get_u64(rng_state) >> 11) + 0.5) / BIT(53);
}

static double draw_log_normal(uint64_t *rng_state, double deviation)
{
	double radius = sqrt(-2 * log(draw_uniform(rng_state)));

	return exp(deviation * radius * cos(2 * M_PI * draw_uniform(rng_state)));
}

static double draw_poisson(uint64_t *rng_state, double mean)
{
	int count = -1;

	for (; mean > 0; count++)
		mean += log(draw_uniform(rng_state));
	return count;
}

static struct diff_run simulate_run(const struct scenario *scenario, enum diff_side side,
				    uint64_t *rng_state)
{
	struct diff_run run = { .side = side, .amount_per_sample = 1 };
	double sample_count =
		SAMPLES_PER_RUN * draw_log_normal(rng_state, scenario->speed_deviation);
	double harmonic_sum = 0;

	for (size_t row = 1; row < scenario->row_count; row++)
		harmonic_sum += 1.0 / row;
	for (size_t row = 0; row < scenario->row_count; row++) {
		double fraction =
			row ? (1 - scenario->fraction) / harmonic_sum / row : scenario->fraction;

		if (side == DIFF_AFTER)
			fraction *= row ? scenario->other_rows_scale : scenario->first_row_scale;

		double mean = sample_count * fraction *
			      draw_log_normal(rng_state, scenario->row_deviation);
		vec_push(&run.amounts, draw_poisson(rng_state, mean));
	}
	return run;
}

/* Asserts that `row` is significant exactly if its interval excludes 0, and in that direction. */
static void assert_verdict_matches_interval(const struct diff_row *row)
{
	struct confidence_interval interval = row->amount.confidence_interval;
	double change = diff_change_get_delta(&row->amount);

	assert_true(interval.low <= change && change <= interval.high);
	assert_int_equal(row->is_significant, interval.low > 0 || interval.high < 0);
	if (row->is_significant)
		assert_int_equal(row->has_increased, change > 0);
}

static struct detection_rates measure_detection_rates(struct scenario scenario)
{
	constexpr double PERCENT_PER_TRIAL = 100.0 / TRIAL_COUNT;
	struct diff_run runs[DIFF_SIDE_COUNT * MAX_RUNS_PER_SIDE];
	size_t run_count = DIFF_SIDE_COUNT * scenario.runs_per_side;
	struct detection_rates rates = {};
	uint64_t rng_state = 1;

	for (int trial = 0; trial < TRIAL_COUNT; trial++) {
		for (size_t run = 0; run < run_count; run++)
			runs[run] = simulate_run(&scenario, run % DIFF_SIDE_COUNT, &rng_state);

		AUTO_DIFF struct diff diff = diff_create(runs, run_count, scenario.row_count);
		bool has_first_changed = diff.rows.items[0].is_significant;
		bool has_other_changed = false;

		assert_verdict_matches_interval(&diff.total);
		vec_foreach(row, &diff.rows) {
			assert_verdict_matches_interval(row);
			if (row->id && row->is_significant)
				has_other_changed = true;
		}
		if (has_first_changed || has_other_changed || diff.total.is_significant)
			rates.any += PERCENT_PER_TRIAL;
		rates.first_row += has_first_changed ? PERCENT_PER_TRIAL : 0;
		rates.other_rows += has_other_changed ? PERCENT_PER_TRIAL : 0;
		rates.total += diff.total.is_significant ? PERCENT_PER_TRIAL : 0;
		for (size_t run = 0; run < run_count; run++)
			vec_free(&runs[run].amounts);
	}
	print_message("%zu rows, %zu runs: any %.1f%%, first %.1f%%, other %.1f%%, total %.1f%%\n",
		      scenario.row_count, scenario.runs_per_side, rates.any, rates.first_row,
		      rates.other_rows, rates.total);
	return rates;
}

static const size_t row_counts[] = { 3, 10, 300 };

TEST(identical_runs_have_at_most_5_percent_false_positives)
{
	for (size_t index = 0; index < ARRAY_SIZE(row_counts); index++)
		assert_true(
			measure_detection_rates((struct scenario){ .row_count = row_counts[index],
								   .runs_per_side = 1,
								   .fraction = 0.2,
								   .first_row_scale = 1,
								   .other_rows_scale = 1,
								   .speed_deviation = 0.1,
								   .row_deviation = 0.02 })
				.any <= 5);
}

TEST(increase_from_20_to_27_percent_is_detected)
{
	for (size_t index = 0; index < ARRAY_SIZE(row_counts); index++) {
		struct scenario same_total = { .row_count = row_counts[index],
					       .runs_per_side = 1,
					       .fraction = 0.2,
					       .first_row_scale = 27.0 / 20,
					       .other_rows_scale = 73.0 / 80,
					       .speed_deviation = 0.1 };
		struct scenario larger_total = { .row_count = row_counts[index],
						 .runs_per_side = 1,
						 .fraction = 0.2,
						 .first_row_scale = 27.0 / 73 * 4,
						 .other_rows_scale = 1,
						 .speed_deviation = 0.1 };

		assert_true(measure_detection_rates(same_total).first_row >= 90);
		assert_true(measure_detection_rates(larger_total).first_row >= 90);
	}
}

TEST(decrease_in_one_row_does_not_flag_other_rows)
{
	struct detection_rates rates =
		measure_detection_rates((struct scenario){ .row_count = 4,
							   .runs_per_side = 1,
							   .fraction = 0.6,
							   .first_row_scale = 0.4,
							   .other_rows_scale = 1,
							   .speed_deviation = 0.1 });

	assert_true(rates.first_row >= 95);
	assert_true(rates.other_rows <= 5);
}

/* Returns how often an unchanged row is flagged if all other rows are multiplied by `scale`. */
static double measure_unchanged_row_rate(size_t row_count, size_t runs_per_side, double scale)
{
	return measure_detection_rates((struct scenario){ .row_count = row_count,
							  .runs_per_side = runs_per_side,
							  .fraction = 0.3,
							  .first_row_scale = 1,
							  .other_rows_scale = scale })
		.first_row;
}

TEST(unchanged_row_is_not_flagged_when_all_other_rows_change)
{
	static const double scales[] = { 0.3, 1.3, 1.5, 3 };

	for (size_t index = 0; index < ARRAY_SIZE(scales); index++) {
		assert_true(measure_unchanged_row_rate(2, 1, scales[index]) <= 5);
		assert_true(measure_unchanged_row_rate(4, 1, scales[index]) <= 5);
	}
	assert_true(measure_unchanged_row_rate(4, 3, 0.75) <= 5);
}

TEST(uniform_slowdown_is_detected_in_total)
{
	assert_true(measure_detection_rates((struct scenario){ .row_count = 4,
							       .runs_per_side = 1,
							       .fraction = 0.5,
							       .first_row_scale = 2,
							       .other_rows_scale = 2,
							       .speed_deviation = 0.1 })
			    .total >= 95);
	assert_true(measure_detection_rates((struct scenario){ .row_count = 4,
							       .runs_per_side = 5,
							       .fraction = 0.5,
							       .first_row_scale = 1.2,
							       .other_rows_scale = 1.2,
							       .speed_deviation = 0.03 })
			    .total >= 95);
}

TEST(repeated_runs_prevent_false_positives_for_noisy_rows)
{
	assert_true(measure_detection_rates((struct scenario){ .row_count = 10,
							       .runs_per_side = 5,
							       .fraction = 0.2,
							       .first_row_scale = 1,
							       .other_rows_scale = 1,
							       .speed_deviation = 0.1,
							       .row_deviation = 0.1 })
			    .any <= 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(identical_runs_have_at_most_5_percent_false_positives),
		cmocka_unit_test(increase_from_20_to_27_percent_is_detected),
		cmocka_unit_test(decrease_in_one_row_does_not_flag_other_rows),
		cmocka_unit_test(unchanged_row_is_not_flagged_when_all_other_rows_change),
		cmocka_unit_test(uniform_slowdown_is_detected_in_total),
		cmocka_unit_test(repeated_runs_prevent_false_positives_for_noisy_rows),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
