/* Tests the Wilson interval with the vectors that web/test/statistics.test.js also uses. Their
 * bounds are the roots p of (fraction - p)^2 = z^2 p (1 - p) / sample_count. */
#include "analysis/stack_weights.h"

#include <json.h>

#include "support/test.h"

constexpr double TOLERANCE = 1e-7;

static double get_number(json_object *vector, const char *key)
{
	json_object *value = json_object_object_get(vector, key);

	assert_non_null(value);
	return json_object_get_double(value);
}

TEST(wilson_interval_matches_shared_vectors)
{
	json_object *vectors = json_object_from_file(TESTS_DIR "/files/wilson_intervals.json");

	assert_non_null(vectors);
	assert_true(json_object_array_length(vectors) > 0);
	for (size_t index = 0; index < json_object_array_length(vectors); index++) {
		json_object *vector = json_object_array_get_idx(vectors, index);
		struct stack_weights weights = { .total.sample_count =
							 get_number(vector, "sample_count") };
		struct confidence_interval interval = stack_weights_get_confidence_interval(
			&weights, get_number(vector, "fraction"));

		assert_float_equal(interval.low, get_number(vector, "low"), TOLERANCE);
		assert_float_equal(interval.high, get_number(vector, "high"), TOLERANCE);
	}
	json_object_put(vectors);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wilson_interval_matches_shared_vectors),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
