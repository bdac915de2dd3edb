/* Estimates how much longer a recording must be to reach a target margin of error. */
#pragma once

#include "analysis/stack_weights.h"

/* Returns half the width of the 95% confidence interval of the fraction of `totals`. */
double precision_get_margin_of_error(const struct stack_weights *weights,
				     struct sample_totals totals);

/*
 * Returns the factor by which the sample count must grow for the margin of error to fall to
 * `target_margin`. A result of at most 1 means that the target is already met.
 */
double precision_get_required_scale(const struct stack_weights *weights,
				    struct sample_totals totals, double target_margin);
