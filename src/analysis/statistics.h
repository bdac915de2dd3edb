/* Statistics of repeated runs. */
#pragma once

#include <stddef.h>

/* Returns P(|T| >= |t_statistic|) for Student's T. `degrees_of_freedom` may be fractional. */
double student_get_two_tailed_p_value(double t_statistic, double degrees_of_freedom);
/* Returns the t statistic whose two-tailed p-value is `p_value`. */
double student_get_quantile(double p_value, double degrees_of_freedom);
/* Returns the z-score whose two-tailed p-value is `p_value`. */
double normal_get_quantile(double p_value);

/* A mean and the half-width of its 95% confidence interval, which is 0 for a single value. */
struct mean_estimate {
	double mean, margin_of_error;
};

struct mean_estimate statistics_estimate_mean(const double *values, size_t count);
