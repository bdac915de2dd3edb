/* Tests the sample filter. */
#include "analysis/filter.h"

#include "support/profiles.h"
#include "support/test.h"

TEST(random_option_text_preserves_sum_of_retained_and_filtered)
{
	static const char alphabet[] = "0123456789.,+-%/ e(*";
	uint64_t rng_state = 1;

	for (size_t round = 0; round < 5000; round++) {
		AUTO_PROFILE struct profile *profile = test_profile_create();
		struct filter filter = {};
		const char **fields[] = { &filter.time, &filter.cpus, &filter.comms,
					  &filter.focus };
		char text[8] = {};

		test_profile_add_samples(
			profile, "1",
			test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "a e"), 5, 1);
		for (size_t row = 0; row < profile->samples.row_count; row++)
			profile->samples.timestamp_ns[row] = (row + 1) * NS_PER_S;
		for (size_t index = random_get_below(&rng_state, sizeof(text)); index--;)
			text[index] = alphabet[random_get_below(&rng_state, strlen(alphabet))];
		*fields[round % ARRAY_SIZE(fields)] = text;
		error_free(filter_apply(&filter, profile, nullptr));
		assert_int_equal(profile->samples.row_count +
					 profile->events.items[0].filtered.sample_count,
				 5);
	}
}

static size_t count_retained_samples(struct filter filter)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();

	test_profile_add_samples(
		profile, "a",
		test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main parse/scan read"), 1,
		1);
	test_profile_add_samples(
		profile, "a",
		test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main parse/scan"), 2, 1);
	test_profile_add_samples(profile, "a",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main"), 4,
				 1);
	test_profile_add_samples(profile, "a", STACK_TERMINATION_NO_USER_STACK, 8, 1);
	assert_ok(filter_apply(&filter, profile, nullptr));
	return profile->samples.row_count;
}

TEST(focus_and_ignore_match_any_frame)
{
	assert_int_equal(count_retained_samples((struct filter){ .focus = "scan" }), 3);
	assert_int_equal(count_retained_samples((struct filter){ .ignore = "parse" }), 12);
	assert_int_equal(
		count_retained_samples((struct filter){ .focus = "main", .ignore = "read" }), 6);
}

TEST(symbol_lists_match_only_the_leaf)
{
	assert_int_equal(count_retained_samples((struct filter){ .symbols = "scan" }), 2);
	assert_int_equal(count_retained_samples((struct filter){ .excluded_symbols = "main" }), 11);
	assert_int_equal(count_retained_samples((struct filter){ .symbols = "[no frames]" }), 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_option_text_preserves_sum_of_retained_and_filtered),
		cmocka_unit_test(focus_and_ignore_match_any_frame),
		cmocka_unit_test(symbol_lists_match_only_the_leaf),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
