/* Sums samples by stack, and computes fractions and their confidence intervals. */
#include "analysis/stack_weights.h"

#include <math.h>

void stack_weights_add(struct stack_weights *weights, const struct profile *profile)
{
	const struct sample_table *samples = &profile->samples;

	weights->off_cpu_event_count = profile_count_off_cpu_events(profile, weights->event);
	vec_grow_zeroed(&weights->totals_by_stack, profile->nodes.count);
	for (size_t row = 0; row < samples->row_count; row++) {
		struct sample_totals totals = stack_weights_get_row_totals(weights, samples, row);

		if (!totals.sample_count)
			continue;
		sample_totals_add(&weights->totals_by_stack.items[samples->stack[row]], totals);
		sample_totals_add(&weights->total, totals);
		weights->sum_of_squares +=
			(double)totals.weight * totals.weight / totals.sample_count;
	}
	vec_foreach(update, &profile->stack_updates) {
		struct sample_totals *totals_by_stack = weights->totals_by_stack.items;

		if (!stack_weights_selects_event(weights, update->previous_row.event))
			continue;
		sample_totals_add(&totals_by_stack[update->previous_row.stack],
				  (struct sample_totals){ -1, -update->previous_row.weight });
		sample_totals_add(&totals_by_stack[update->stack],
				  (struct sample_totals){ 1, update->previous_row.weight });
	}
}

void stack_weights_free(struct stack_weights *weights)
{
	vec_free(&weights->totals_by_stack);
}

bool *stack_weights_find_sampled(const struct stack_weights *weights, const struct profile *profile)
{
	bool *is_sampled = xcalloc(profile->nodes.count, sizeof(*is_sampled));

	for (size_t stack = weights->totals_by_stack.count; stack-- > STACK_ROOT_COUNT;) {
		is_sampled[stack] |= weights->totals_by_stack.items[stack].sample_count != 0;
		is_sampled[profile->nodes.items[stack].parent] |= is_sampled[stack];
	}
	return is_sampled;
}

double stack_weights_get_fraction(const struct stack_weights *weights, struct sample_totals subset)
{
	if (weights->total.weight)
		return (double)subset.weight / weights->total.weight;
	return (double)subset.sample_count / MAX(weights->total.sample_count, 1);
}

struct filtered_samples stack_weights_sum_filtered(const struct stack_weights *weights,
						   const struct profile *profile)
{
	struct filtered_samples sum = {};

	for (uint32_t event = 0; event < profile->events.count; event++) {
		const struct filtered_samples *filtered = &profile->events.items[event].filtered;

		if (!stack_weights_selects_event(weights, event))
			continue;
		sum.sample_count += filtered->sample_count;
		sum.weight += filtered->weight;
		sum.sum_of_squares += filtered->sum_of_squares;
	}
	return sum;
}

void stack_weights_include_filtered(struct stack_weights *weights, const struct profile *profile)
{
	struct filtered_samples filtered = stack_weights_sum_filtered(weights, profile);

	sample_totals_add(&weights->total,
			  (struct sample_totals){ filtered.sample_count, filtered.weight });
	weights->sum_of_squares += filtered.sum_of_squares;
}

double stack_weights_get_effective_sample_count(const struct stack_weights *weights)
{
	double total_weight = weights->total.weight;

	return weights->total.weight ? total_weight * total_weight / weights->sum_of_squares
				     : weights->total.sample_count;
}

struct confidence_interval
stack_weights_get_confidence_interval(const struct stack_weights *weights, double fraction)
{
	double sample_count = stack_weights_get_effective_sample_count(weights);
	double z_squared = Z_95 * Z_95,
	       center = (sample_count * fraction + z_squared / 2) / (sample_count + z_squared);
	double margin_of_error = Z_95 *
				 sqrt(sample_count * fraction * (1 - fraction) + z_squared / 4) /
				 (sample_count + z_squared);

	/* The interval must contain a fraction of exactly 0 or 1 despite rounding errors. */
	return (struct confidence_interval){ fraction > 0 ? fmax(center - margin_of_error, 0) : 0,
					     fraction < 1 ? fmin(center + margin_of_error, 1) : 1 };
}

struct sample_totals *sample_totals_compute_by_event(const struct profile *profile)
{
	const struct sample_table *samples = &profile->samples;
	struct sample_totals *totals = xcalloc(profile->events.count, sizeof(*totals));

	for (size_t row = 0; row < samples->row_count; row++)
		sample_totals_add(
			&totals[samples->event[row]],
			(struct sample_totals){ sample_table_get_sample_count(samples, row),
						samples->weight[row] });
	return totals;
}
