/* Tests the rows of the flat table. */
#include "analysis/flat.h"

#include "support/profiles.h"
#include "support/test.h"

struct analysis {
	struct stack_weights weights;
	struct display_symbol_table symbols;
	flat_table rows;
};

static struct analysis analyze(const struct profile *profile, enum demangle_style style)
{
	struct analysis analysis = { .symbols = display_symbol_table_create(profile, style) };

	stack_weights_add(&analysis.weights, profile);
	analysis.rows = flat_table_create(profile, &analysis.weights, &analysis.symbols);
	return analysis;
}

static void free_analysis(struct analysis *analysis)
{
	stack_weights_free(&analysis->weights);
	display_symbol_table_free(&analysis->symbols);
	vec_free(&analysis->rows);
}
#define AUTO_ANALYSIS AUTO(free_analysis)

static void assert_row(const struct analysis *analysis, size_t index, const char *expected_name,
		       uint64_t expected_self, uint64_t expected_total)
{
	assert_in_range(index, 0, analysis->rows.count - 1);
	assert_string_equal(analysis->rows.items[index].symbol.name, expected_name);
	assert_int_equal(analysis->rows.items[index].self.sample_count, expected_self);
	assert_int_equal(analysis->rows.items[index].total.sample_count, expected_total);
}

TEST(recursive_and_inlined_frames_count_once_in_total)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();

	test_profile_add_samples(profile, "a",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT,
							"main even odd even odd/step"),
				 5, 1);
	test_profile_add_samples(
		profile, "a", test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main even"),
		3, 1);
	test_profile_add_samples(
		profile, "a",
		test_profile_add_stack(profile, STACK_TERMINATION_NO_RULE, "odd step"), 2, 1);
	test_profile_add_samples(profile, "a", STACK_TERMINATION_NO_USER_STACK, 1, 1);
	test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main unsampled");

	AUTO_ANALYSIS struct analysis analysis = analyze(profile, DEMANGLE_NORMAL);
	assert_int_equal(analysis.rows.count, 5);
	assert_row(&analysis, 0, "step", 7, 7);
	assert_row(&analysis, 1, "even", 3, 8);
	assert_row(&analysis, 2, "[no frames]", 1, 1);
	assert_row(&analysis, 3, "main", 0, 8);
	assert_row(&analysis, 4, "odd", 0, 7);
}

TEST(rows_are_distinct_by_display_name_and_image)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();

	test_profile_add_samples(profile, "a",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "_Z1fi"),
				 4, 1);
	test_profile_add_samples(profile, "a",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "_Z1fd"),
				 2, 1);
	test_profile_add_samples(profile, "a",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "2_Z1fd"),
				 1, 1);

	AUTO_ANALYSIS struct analysis full_names = analyze(profile, DEMANGLE_NORMAL);
	assert_row(&full_names, 0, "f(int)", 4, 4);
	assert_row(&full_names, 1, "f(double)", 2, 2);
	assert_row(&full_names, 2, "f(double)", 1, 1);

	AUTO_ANALYSIS struct analysis short_names = analyze(profile, DEMANGLE_SHORT);
	assert_row(&short_names, 0, "f", 6, 6);
	assert_row(&short_names, 1, "f", 1, 1);
}

TEST(stack_of_300000_frames_is_summed)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();
	uint32_t stack = test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main");
	uint32_t location = test_profile_add_location(
		profile, (struct function){ .image = TEST_IMAGE_PROGRAM }, "descend");

	for (int depth = 0; depth < 300000; depth++)
		stack = profile_intern_node(profile, stack, location);
	test_profile_add_samples(profile, "a", stack, 2, 1);

	AUTO_ANALYSIS struct analysis analysis = analyze(profile, DEMANGLE_NONE);
	assert_row(&analysis, 0, "descend", 2, 2);
	assert_row(&analysis, 1, "main", 0, 2);
}

TEST(rows_are_weighted_by_period_of_selected_event)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();
	uint32_t frequent_stack = test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "often");
	uint16_t other_event =
		profile_add_event(profile, (struct profile_event){ .name = "faults" });

	test_profile_add_samples(profile, "a", frequent_stack, 10, 1);
	test_profile_add_samples(profile, "a",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "heavy"),
				 1, 30);
	profile_add_sample(profile, &(struct sample_row){ .weight = 99,
							  .stack = frequent_stack,
							  .event = other_event });

	AUTO_ANALYSIS struct analysis analysis = analyze(profile, DEMANGLE_NONE);
	assert_row(&analysis, 0, "heavy", 1, 1);
	assert_row(&analysis, 1, "often", 10, 10);
	assert_float_equal(
		stack_weights_get_fraction(&analysis.weights, analysis.rows.items[0].self), 0.75,
		0);
	/* One sample has most of the weight, so the effective sample count is small. */
	assert_true(stack_weights_get_confidence_interval(&analysis.weights, 0.75).low < 0.25);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursive_and_inlined_frames_count_once_in_total),
		cmocka_unit_test(rows_are_distinct_by_display_name_and_image),
		cmocka_unit_test(stack_of_300000_frames_is_summed),
		cmocka_unit_test(rows_are_weighted_by_period_of_selected_event),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
