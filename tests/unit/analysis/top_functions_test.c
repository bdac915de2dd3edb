/* Tests the top functions against the complete table. */
#include "analysis/top_functions.h"

#include "support/profiles.h"
#include "support/test.h"

static void assert_prefix_of_group_table(const struct profile *profile, size_t expected_count)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_NORMAL);
	struct group_source source = { .profile = profile,
				       .weights = &weights,
				       .symbols = &symbols };

	stack_weights_add(&weights, profile);

	AUTO_GROUP_TABLE group_table top_rows = top_functions_find(&source);
	AUTO_GROUP_TABLE group_table all_rows =
		group_table_create(&source, &(struct grouping){ .key_mask = FUNCTION_KEY_MASK });

	assert_int_equal(top_rows.count, expected_count);
	for (size_t index = 0; index < top_rows.count; index++) {
		const struct group_row *actual = &top_rows.items[index];
		const struct group_row *expected = &all_rows.items[index];

		assert_int_equal(group_member_get_symbol(&source, &actual->member),
				 group_member_get_symbol(&source, &expected->member));
		assert_int_equal(actual->self.sample_count, expected->self.sample_count);
		assert_int_equal(actual->total.sample_count, expected->total.sample_count);
	}
}

TEST(top_functions_equal_first_rows_of_group_table)
{
	static const char *const stacks[] = { "a",   "a b/a b", "b c/d", "d c c",
					      "e/e", "a e f",	"f g" };
	AUTO_PROFILE struct profile *profile = test_profile_create();

	assert_prefix_of_group_table(profile, 0);
	test_profile_add_samples(profile, "a", STACK_TERMINATION_NO_USER_STACK, 30, 1);
	for (size_t index = 0; index < ARRAY_SIZE(stacks); index++) {
		test_profile_add_samples(
			profile, "a",
			test_profile_add_stack(profile, STACK_TERMINATION_ROOT, stacks[index]),
			20 - index, 1);
		assert_prefix_of_group_table(profile, MIN(index + 2, TOP_FUNCTION_COUNT));
	}
}

TEST(equal_self_weights_are_ordered_as_in_group_table)
{
	static const char *const stacks[] = { "z", "y", "x", "w", "v", "u", "u t" };
	AUTO_PROFILE struct profile *profile = test_profile_create();

	for (size_t index = 0; index < ARRAY_SIZE(stacks); index++) {
		test_profile_add_samples(
			profile, "a",
			test_profile_add_stack(profile, STACK_TERMINATION_ROOT, stacks[index]), 10,
			1);
		assert_prefix_of_group_table(profile, MIN(index + 1, TOP_FUNCTION_COUNT));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(top_functions_equal_first_rows_of_group_table),
		cmocka_unit_test(equal_self_weights_are_ordered_as_in_group_table),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
