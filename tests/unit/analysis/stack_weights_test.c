/* Tests the sums by stack and their confidence intervals. */
#include "analysis/stack_weights.h"

#include "support/profiles.h"
#include "support/test.h"

TEST(summed_batches_give_wilson_interval)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};

	for (int batch = 0; batch < 4; batch++) {
		test_profile_add_samples(
			profile, "a",
			test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main"), 25,
			NS_PER_MS);
		stack_weights_add(&weights, profile);
		profile->samples.row_count = 0;
	}
	assert_int_equal(weights.total.sample_count, 100);
	assert_float_equal(stack_weights_get_confidence_interval(&weights, 0.5).low, 0.4038, 1e-4);
	assert_float_equal(stack_weights_get_confidence_interval(&weights, 0.5).high, 0.5962, 1e-4);
	assert_float_equal(stack_weights_get_confidence_interval(&weights, 0).low, 0, 0);
	assert_float_equal(stack_weights_get_confidence_interval(&weights, 0).high, 0.0370, 1e-4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(summed_batches_give_wilson_interval),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
