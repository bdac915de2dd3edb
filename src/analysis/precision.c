/* Computes margins of error, and the sample count that a target margin requires. */
#include "analysis/precision.h"

#include <math.h>

double precision_get_margin_of_error(const struct stack_weights *weights,
				     struct sample_totals totals)
{
	struct confidence_interval interval = stack_weights_get_confidence_interval(
		weights, stack_weights_get_fraction(weights, totals));

	return (interval.high - interval.low) / 2;
}

/* Solves the half-width of the Wilson interval, a quadratic equation, for the sample count. */
double precision_get_required_scale(const struct stack_weights *weights,
				    struct sample_totals totals, double target_margin)
{
	double fraction = stack_weights_get_fraction(weights, totals),
	       variance = fraction * (1 - fraction);
	double margin_squared = target_margin * target_margin,
	       linear_term = variance - 2 * margin_squared;
	double required_count = Z_95 * Z_95 *
				(linear_term + sqrt(linear_term * linear_term +
						    margin_squared * (1 - 4 * margin_squared))) /
				(2 * margin_squared);

	return required_count / stack_weights_get_effective_sample_count(weights);
}
