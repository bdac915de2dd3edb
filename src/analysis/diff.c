/* Tests which rows changed between two sets of runs. docs/diff.md describes the model. */
#include "analysis/diff.h"

#include <math.h>

#include "analysis/statistics.h"
#include "base/map.h"
#include "base/sort.h"

/*
 * The prior relative standard deviations between identical runs, of the machine's speed and of one
 * row. They have the weight of PRIOR_RUN_COUNT runs when they are pooled with measured ones.
 */
constexpr double PRIOR_SPEED_DEVIATION = 0.10;
constexpr double PRIOR_ROW_DEVIATION = 0.02;
constexpr int PRIOR_RUN_COUNT = 2;

/* The false positive rates: of the total's test, and family-wise of the rows' tests. */
constexpr double TOTAL_ALPHA = 0.01;
constexpr double ROWS_ALPHA = 0.04;

/* The machine's speed does not explain a drift whose p-value is below this level. */
constexpr double DRIFT_ALPHA = 0.003;

/* The grid of logarithms on which the drift is searched, on each side of 0. */
constexpr int DRIFT_STEP_COUNT = 40;
constexpr double LOG_DRIFT_STEP = 0.015;

/* With single runs, the smallest increase in standard deviations of the row between runs. */
constexpr double MIN_INCREASE_DEVIATIONS = 1.5;

/* A row's significance level is rounded down to one of this many steps for each factor of 2. */
constexpr int ALPHA_STEPS_PER_OCTAVE = 16;

/* An estimate of the change in a row, at the machine's speed on the before side. */
struct change_estimate {
	double change, standard_error, continuity_correction;
};

struct row_state {
	/* The variance between runs that neither sampling nor the machine's speed explains. */
	double relative_variance;
	/* Whether the drift alone explains the row. */
	bool is_reference;
	struct change_estimate estimate;
	/*
	 * The measured change must exceed this margin too, in the direction of `estimate`. A
	 * smaller change is explained equally well if the reference rows changed, and not the
	 * speed.
	 */
	double min_margin;
};

/* The drift is the factor by which a change in the machine's speed multiplies every row. */
struct model {
	struct diff *diff;
	struct row_state *states;
	/* The amount that one sample adds to the mean of each side. */
	double amount_per_sample[DIFF_SIDE_COUNT];
	/* The degrees of freedom that repeated runs contribute. */
	double run_degrees_of_freedom;
	/* The factor from the variance of one run to that of the difference of the means. */
	double variance_scale;
	/* The relative variance of the machine's speed. */
	double speed_variance;
	double degrees_of_freedom;
	/* Student's t for a two-sided 95% confidence interval. */
	double quantile;
	/* The sum of the reference rows on each side. */
	double reference_amount[DIFF_SIDE_COUNT];
	/* The sum of get_measured_variance() over the reference rows. */
	double reference_variance;
	/* The results of get_critical_value(), each of which needs a numerical integration. */
	VEC(double) critical_values;
	struct map critical_value_index_by_key;
};

static double square(double value)
{
	return value * value;
}

static double get_run_amount(const struct diff_run *run, size_t row)
{
	return row < run->amounts.count ? run->amounts.items[row] : 0;
}

static double sum_run_amounts(const struct diff_run *run)
{
	double total = 0;

	vec_foreach(amount, &run->amounts)
		total += *amount;
	return total;
}

static void compute_means(struct model *model, const struct diff_run *runs, size_t run_count)
{
	struct diff *diff = model->diff;

	for (const struct diff_run *run = runs; run < runs + run_count; run++)
		diff->run_count[run->side]++;
	for (const struct diff_run *run = runs; run < runs + run_count; run++) {
		double side_run_count = diff->run_count[run->side];

		model->amount_per_sample[run->side] +=
			run->amount_per_sample / square(side_run_count);
		diff->total.amount.mean_by_side[run->side] += sum_run_amounts(run) / side_run_count;
		vec_foreach(row, &diff->rows)
			row->amount.mean_by_side[run->side] +=
				get_run_amount(run, row->id) / side_run_count;
	}
	for (int side = 0; side < DIFF_SIDE_COUNT; side++) {
		model->variance_scale += 1.0 / diff->run_count[side];
		diff->total.fraction.mean_by_side[side] = 1;
		vec_foreach(row, &diff->rows)
			row->fraction.mean_by_side[side] = row->amount.mean_by_side[side] /
							   diff->total.amount.mean_by_side[side];
	}
}

static double pool_variance(const struct model *model, double prior_deviation,
			    double sum_of_squares)
{
	return fmax(PRIOR_RUN_COUNT * square(prior_deviation) + sum_of_squares, 0) /
	       (PRIOR_RUN_COUNT + model->run_degrees_of_freedom);
}

static void estimate_variances(struct model *model, const struct diff_run *runs, size_t run_count)
{
	const struct diff *diff = model->diff;
	double speed_sum_of_squares = 0;

	for (const struct diff_run *run = runs; run < runs + run_count; run++) {
		double total = sum_run_amounts(run),
		       bessel_factor = 1 - 1.0 / diff->run_count[run->side];

		speed_sum_of_squares +=
			square(total / diff->total.amount.mean_by_side[run->side] - 1);
		vec_foreach(row, &diff->rows) {
			double fraction = row->fraction.mean_by_side[run->side];
			double binomial_variance = total * fraction * (1 - fraction);

			if (binomial_variance > run->amount_per_sample / 2)
				model->states[row->id].relative_variance +=
					square((get_run_amount(run, row->id) - total * fraction) /
					       binomial_variance) -
					bessel_factor * run->amount_per_sample / binomial_variance;
		}
	}
	model->run_degrees_of_freedom = run_count - DIFF_SIDE_COUNT;
	model->speed_variance = pool_variance(model, PRIOR_SPEED_DEVIATION, speed_sum_of_squares);
	for (size_t row = 0; row < diff->rows.count; row++) {
		double sum_of_squares = model->states[row].relative_variance;

		/* The prior is small, so it must not lower a larger measured variance. */
		model->states[row].relative_variance =
			fmax(pool_variance(model, PRIOR_ROW_DEVIATION, sum_of_squares),
			     sum_of_squares / fmax(model->run_degrees_of_freedom, 1));
	}

	/* This is Satterthwaite's approximation: only the measured part of the pool varies. */
	model->degrees_of_freedom = square(PRIOR_RUN_COUNT + model->run_degrees_of_freedom) /
				    fmax(model->run_degrees_of_freedom, 0.001);
	model->quantile = student_get_quantile(0.05, model->degrees_of_freedom);
}

/*
 * Returns the change in `row` that remains after dividing the after side by `drift`.
 * `ratio_variance` is the variance of the logarithm of the row's after/before ratio, without the
 * row's sampling noise.
 */
static struct change_estimate estimate_change(const struct model *model, const struct diff_row *row,
					      double drift, double ratio_variance)
{
	const double *amount = row->amount.mean_by_side,
		     *amount_per_sample = model->amount_per_sample;
	/* The amount on the before side, under the hypothesis that only the drift changed it. */
	double expected = (amount[DIFF_BEFORE] + amount[DIFF_AFTER]) / (1 + drift);
	double resolution = amount_per_sample[DIFF_BEFORE] + amount_per_sample[DIFF_AFTER] / drift;

	return (struct change_estimate){
		.change = amount[DIFF_AFTER] / drift - amount[DIFF_BEFORE],
		.standard_error = sqrt(expected * resolution + square(expected) * ratio_variance),
		.continuity_correction = resolution / 2,
	};
}

/* Estimates the change in `row` if nothing measures the drift, so that it counts as noise. */
static struct change_estimate estimate_absolute_change(const struct model *model,
						       const struct diff_row *row,
						       double relative_variance)
{
	return estimate_change(model, row, 1,
			       (model->speed_variance + relative_variance) * model->variance_scale);
}

/* Returns the distance of `estimate` from 0, in standard errors. */
static double get_z_score(struct change_estimate estimate)
{
	double corrected_change = fabs(estimate.change) - estimate.continuity_correction;

	return corrected_change > 0 ? corrected_change / estimate.standard_error : 0;
}

static double compute_p_value(const struct model *model, struct change_estimate estimate,
			      double degrees_of_freedom)
{
	double z_score = get_z_score(estimate);

	if (!model->run_degrees_of_freedom || !z_score)
		return erfc(z_score / M_SQRT2);
	return student_get_two_tailed_p_value(z_score, degrees_of_freedom);
}

static double get_mean_fraction(const struct diff_row *row)
{
	return (row->fraction.mean_by_side[DIFF_BEFORE] + row->fraction.mean_by_side[DIFF_AFTER]) /
	       2;
}

/* Marks the rows that the drift explains as reference rows, and returns the cost of the fit. */
static double evaluate_drift(struct model *model, double log_drift)
{
	double cost = square(log_drift) / (model->speed_variance * model->variance_scale);
	double drift = exp(log_drift);

	vec_foreach(row, &model->diff->rows) {
		struct row_state *state = &model->states[row->id];
		double squared_z_score = square(get_z_score(estimate_change(
			model, row, drift, state->relative_variance * model->variance_scale)));
		double change_penalty = 6 + 9 * get_mean_fraction(row);

		state->is_reference = squared_z_score < change_penalty;
		cost += fmin(squared_z_score, change_penalty);
	}
	return cost;
}

/* Returns the variance of the change in `row` that repeated runs measured, or 0 without them. */
static double get_measured_variance(const struct model *model, const struct diff_row *row)
{
	if (!model->run_degrees_of_freedom)
		return 0;
	return square(row->amount.mean_by_side[DIFF_BEFORE]) *
	       model->states[row->id].relative_variance * model->variance_scale;
}

static void select_reference_rows(struct model *model)
{
	double best_log_drift = 0, min_cost = INFINITY;

	for (int step = -DRIFT_STEP_COUNT; step <= DRIFT_STEP_COUNT; step++) {
		double cost = evaluate_drift(model, step * LOG_DRIFT_STEP);

		if (cost < min_cost) {
			min_cost = cost;
			best_log_drift = step * LOG_DRIFT_STEP;
		}
	}
	evaluate_drift(model, best_log_drift);
	vec_foreach(row, &model->diff->rows) {
		if (!model->states[row->id].is_reference)
			continue;
		for (int side = 0; side < DIFF_SIDE_COUNT; side++)
			model->reference_amount[side] += row->amount.mean_by_side[side];
		model->reference_variance += get_measured_variance(model, row);
	}
}

/* Estimates the change in `row` with the drift that the other reference rows measure. */
static struct change_estimate estimate_relative_change(const struct model *model,
						       const struct diff_row *row)
{
	const struct row_state *state = &model->states[row->id];
	double other_amount[DIFF_SIDE_COUNT], drift_variance = 0;

	for (int side = 0; side < DIFF_SIDE_COUNT; side++) {
		double own_amount = state->is_reference ? row->amount.mean_by_side[side] : 0;

		other_amount[side] = model->reference_amount[side] - own_amount;
		/* A row that is most of the reference measures the drift better than the rest. */
		if (other_amount[side] < fmax(own_amount, model->amount_per_sample[side] / 2))
			return estimate_absolute_change(model, row, state->relative_variance);
		drift_variance += model->amount_per_sample[side] / other_amount[side];
	}

	double own_variance = state->is_reference ? get_measured_variance(model, row) : 0;
	drift_variance +=
		(model->reference_variance - own_variance) / square(other_amount[DIFF_BEFORE]);

	/* The noisier the reference rows are, the more the expected drift of 1 counts. */
	double prior_variance = model->speed_variance * model->variance_scale;
	double measurement_weight = prior_variance / (prior_variance + drift_variance);
	double drift =
		pow(other_amount[DIFF_AFTER] / other_amount[DIFF_BEFORE], measurement_weight);

	return estimate_change(model, row, drift,
			       measurement_weight * drift_variance +
				       state->relative_variance * model->variance_scale);
}

/*
 * Returns the measured change that confirms the estimate for `row`: all of the row's own noise.
 * With single runs, that would miss every regression that a faster machine partly offsets, so an
 * increase must then exceed only the row's variation between runs.
 */
static double compute_min_margin(const struct model *model, const struct diff_row *row)
{
	const struct row_state *state = &model->states[row->id];
	double ratio_variance = state->relative_variance * model->variance_scale;
	double mean_amount =
		(row->amount.mean_by_side[DIFF_BEFORE] + row->amount.mean_by_side[DIFF_AFTER]) / 2;

	if (state->estimate.change < 0 || model->run_degrees_of_freedom)
		return model->quantile *
		       estimate_change(model, row, 1, ratio_variance).standard_error;
	return MIN_INCREASE_DEVIATIONS * mean_amount * sqrt(ratio_variance);
}

static double get_row_degrees_of_freedom(const struct model *model, const struct row_state *state)
{
	/* A variance far above the prior is estimated from the repeated runs alone. */
	bool is_noisy = state->relative_variance > square(3 * PRIOR_ROW_DEVIATION);

	return is_noisy ? fmax(model->run_degrees_of_freedom, 4) : model->degrees_of_freedom;
}

static void set_fraction_interval(const struct model *model, struct diff_row *row)
{
	double relative_variance = model->states[row->id].relative_variance, variance = 0;

	for (int side = 0; side < DIFF_SIDE_COUNT; side++) {
		double binomial_variance =
			row->fraction.mean_by_side[side] * (1 - row->fraction.mean_by_side[side]);

		variance += binomial_variance * model->amount_per_sample[side] /
				    model->diff->total.amount.mean_by_side[side] +
			    square(binomial_variance) * relative_variance /
				    model->diff->run_count[side];
	}

	double change = diff_change_get_delta(&row->fraction);
	double margin_of_error = model->quantile * sqrt(variance);

	row->fraction.confidence_interval =
		(struct confidence_interval){ change - margin_of_error, change + margin_of_error };
}

/*
 * Sets the interval of the amount of `row`, which covers both `estimate` and the measured change,
 * and derives the verdict from it. Nothing else sets a verdict, so the two cannot disagree.
 */
static void set_interval_and_verdict(struct diff_row *row, struct change_estimate estimate,
				     double critical_value, double min_margin)
{
	double measured_change = diff_change_get_delta(&row->amount);
	double margin = critical_value * estimate.standard_error + estimate.continuity_correction;
	struct confidence_interval interval = {
		fmin(estimate.change - margin, measured_change - min_margin),
		fmax(estimate.change + margin, measured_change + min_margin),
	};

	row->amount.confidence_interval = interval;
	row->has_increased = interval.low > 0;
	row->is_significant = interval.low > 0 || interval.high < 0;
}

/* Returns the number of standard errors from which a change is significant at the level `alpha`. */
static double get_critical_value(struct model *model, double alpha, double degrees_of_freedom)
{
	uint32_t step = ceil(ALPHA_STEPS_PER_OCTAVE * log2(ROWS_ALPHA / alpha));
	uint64_t key = bits_pack_u32_pair(step, degrees_of_freedom == model->degrees_of_freedom);

	if (!map_contains(&model->critical_value_index_by_key, key)) {
		double rounded_alpha = ROWS_ALPHA / exp2((double)step / ALPHA_STEPS_PER_OCTAVE);

		map_put_id(&model->critical_value_index_by_key, key, model->critical_values.count);
		vec_push(&model->critical_values,
			 model->run_degrees_of_freedom
				 ? student_get_quantile(rounded_alpha, degrees_of_freedom)
				 : normal_get_quantile(rounded_alpha));
	}
	return model->critical_values.items[map_get_id(&model->critical_value_index_by_key, key)];
}

struct ranked_row {
	double key;
	const struct diff_row *row;
};

static int compare_ranked_rows(const void *left, const void *right)
{
	return COMPARE(((const struct ranked_row *)left)->key,
		       ((const struct ranked_row *)right)->key);
}

/*
 * Applies Holm's step-down procedure with each row's fraction as its weight, so that many tiny rows
 * reduce the power for the large ones only slightly. Returns the weight of the rows that it
 * retains.
 */
static double run_holm_procedure(const struct diff *diff)
{
	AUTO_VEC(VEC(struct ranked_row)) ranking = {};
	double remaining_weight = 1;

	vec_reserve(&ranking, diff->rows.count);
	vec_foreach(row, &diff->rows) {
		if (row->p_value < ROWS_ALPHA)
			vec_push(&ranking,
				 (struct ranked_row){ row->p_value / get_mean_fraction(row), row });
	}
	qsort(ranking.items, ranking.count, sizeof(*ranking.items), compare_ranked_rows);
	vec_foreach(entry, &ranking) {
		if (entry->key * remaining_weight > ROWS_ALPHA)
			break;
		remaining_weight -= get_mean_fraction(entry->row);
	}
	return remaining_weight;
}

static void test_total(const struct model *model)
{
	struct diff_row *total = &model->diff->total;
	struct change_estimate estimate = estimate_absolute_change(model, total, 0);

	total->p_value = compute_p_value(model, estimate, model->degrees_of_freedom);
	set_interval_and_verdict(total, estimate,
				 student_get_quantile(TOTAL_ALPHA, model->degrees_of_freedom), 0);
}

/* Returns whether the machine's speed can explain the change in the reference rows. */
static bool is_drift_plausible(const struct model *model)
{
	struct diff_row reference_row = { .amount.mean_by_side = {
						  model->reference_amount[DIFF_BEFORE],
						  model->reference_amount[DIFF_AFTER] } };

	return compute_p_value(model, estimate_absolute_change(model, &reference_row, 0),
			       model->degrees_of_freedom) >= DRIFT_ALPHA;
}

static void estimate_row(const struct model *model, struct diff_row *row, bool uses_drift)
{
	struct row_state *state = &model->states[row->id];
	struct change_estimate absolute_estimate =
		estimate_absolute_change(model, row, state->relative_variance);

	state->estimate = uses_drift ? estimate_relative_change(model, row) : absolute_estimate;
	state->min_margin = compute_min_margin(model, row);

	bool is_confirmed =
		copysign(1, state->estimate.change) * absolute_estimate.change > state->min_margin;

	row->p_value = compute_p_value(model, is_confirmed ? state->estimate : absolute_estimate,
				       get_row_degrees_of_freedom(model, state));
	set_fraction_interval(model, row);
}

static void test_rows(struct model *model)
{
	struct diff *diff = model->diff;
	bool uses_drift = is_drift_plausible(model);

	vec_foreach(row, &diff->rows)
		estimate_row(model, row, uses_drift);

	double remaining_weight = run_holm_procedure(diff);

	vec_foreach(row, &diff->rows) {
		const struct row_state *state = &model->states[row->id];
		double weight = get_mean_fraction(row);

		/* A row without any amount has not changed. */
		if (!weight)
			continue;

		double alpha = ROWS_ALPHA * (weight / fmax(remaining_weight, weight));
		double critical_value =
			get_critical_value(model, alpha, get_row_degrees_of_freedom(model, state));

		set_interval_and_verdict(row, state->estimate, critical_value, state->min_margin);
	}
}

struct diff diff_create(const struct diff_run *runs, size_t run_count, size_t row_count)
{
	AUTO_FREE struct row_state *states = xcalloc(row_count, sizeof(*states));
	struct diff diff = {};
	struct model model = { .diff = &diff, .states = states };

	for (uint32_t id = 0; id < row_count; id++)
		vec_push(&diff.rows, (struct diff_row){ .id = id });
	compute_means(&model, runs, run_count);
	estimate_variances(&model, runs, run_count);
	select_reference_rows(&model);
	test_total(&model);
	test_rows(&model);
	vec_free(&model.critical_values);
	map_free(&model.critical_value_index_by_key);
	return diff;
}

void diff_free(struct diff *diff)
{
	vec_free(&diff->rows);
}
