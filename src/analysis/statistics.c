/* Student's t distribution, by numerical integration, and the confidence interval of a mean. */
#include "analysis/statistics.h"

#include <math.h>

constexpr int INTEGRATION_STEP_COUNT = 400;
constexpr int BISECTION_COUNT = 36;

/*
 * Returns the unnormalized tail probability beyond `angle`, by the midpoint rule. With
 * t = sqrt(degrees_of_freedom) * tan(angle), the density is a power of cos(angle).
 */
static double integrate_tail(double angle, double degrees_of_freedom)
{
	double end_angle = fmin(M_PI_2, angle + 12 / sqrt(degrees_of_freedom));
	double step = (end_angle - angle) / INTEGRATION_STEP_COUNT;
	double sum = 0;

	for (int index = 0; index < INTEGRATION_STEP_COUNT; index++)
		sum += pow(cos(angle + (index + 0.5) * step), degrees_of_freedom - 1);
	return sum * step;
}

double student_get_two_tailed_p_value(double t_statistic, double degrees_of_freedom)
{
	double angle = atan(fabs(t_statistic) / sqrt(degrees_of_freedom));

	return integrate_tail(angle, degrees_of_freedom) / integrate_tail(0, degrees_of_freedom);
}

double student_get_quantile(double p_value, double degrees_of_freedom)
{
	double target_tail = p_value * integrate_tail(0, degrees_of_freedom);
	double low = 0, high = M_PI_2;

	for (int iteration = 0; iteration < BISECTION_COUNT; iteration++) {
		double middle = (low + high) / 2;

		if (integrate_tail(middle, degrees_of_freedom) > target_tail)
			low = middle;
		else
			high = middle;
	}
	return sqrt(degrees_of_freedom) * tan(low);
}

double normal_get_quantile(double p_value)
{
	constexpr double MAX_Z_SCORE = 40;
	double low = 0, high = MAX_Z_SCORE;

	for (int iteration = 0; iteration < BISECTION_COUNT; iteration++) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) > p_value)
			low = middle;
		else
			high = middle;
	}
	return low;
}

struct mean_estimate statistics_estimate_mean(const double *values, size_t count)
{
	double mean = 0, sum_of_squares = 0;

	for (size_t index = 0; index < count; index++)
		mean += values[index];
	mean /= fmax(count, 1);
	if (count < 2)
		return (struct mean_estimate){ .mean = mean };
	for (size_t index = 0; index < count; index++)
		sum_of_squares += (values[index] - mean) * (values[index] - mean);

	double standard_error = sqrt(sum_of_squares / (count - 1) / count);
	return (struct mean_estimate){ mean,
				       student_get_quantile(0.05, count - 1) * standard_error };
}
