/* Tests Student's t against published tables. */
#include "analysis/statistics.h"

#include "support/test.h"

TEST(students_t_at_tabulated_points_matches_published_values)
{
	assert_float_equal(student_get_quantile(0.05, 1), 12.706, 0.002);
	assert_float_equal(student_get_quantile(0.05, 9), 2.262, 0.002);
	assert_float_equal(student_get_quantile(0.001, 1e6), 3.291, 0.002);
	assert_float_equal(student_get_two_tailed_p_value(-2.776, 4), 0.05, 0.0005);
	assert_float_equal(statistics_estimate_mean((double[]){ 1, 2, 3 }, 3).margin_of_error,
			   2.484, 0.002);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(students_t_at_tabulated_points_matches_published_values),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
