/* Tests the scaling of multiplexed counts. */
#include "event/counter.h"

#include "support/test.h"

TEST(multiplexed_count_is_scaled_to_enabled_time)
{
	assert_float_equal(counter_scale_reading(500, 25, 100).count, 2000, 1e-9);
	assert_float_equal(counter_scale_reading(500, 100, 100).count, 500, 1e-9);
	assert_float_equal(counter_scale_reading(0, 0, 100).running_fraction, 0, 1e-9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(multiplexed_count_is_scaled_to_enabled_time),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
