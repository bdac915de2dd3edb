/* Tests the folded stack exporter. */
#include "export/exporter.h"
#include "support/profiles.h"
#include "support/test.h"

static void assert_folded_output(const struct profile *profile, enum export_weight weight,
				 const char *expected)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};
	AUTO_FREE char *text = nullptr;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	stack_weights_add(&weights, profile);
	assert_ok(export_write_folded(&(struct export_request){ .profile = profile,
								.weights = &weights,
								.weight = weight },
				      out));
	fclose(out);
	assert_string_equal(text, expected);
}

TEST(folded_merges_stacks_with_identical_text)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();

	test_profile_add_samples(
		profile, "app",
		test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main _Z1fi"), 1,
		1500 * NS_PER_US);
	test_profile_add_samples(profile, "other",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main f"),
				 8, 1000 * NS_PER_US);
	test_profile_add_samples(profile, "app",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main/f"),
				 2, 1500 * NS_PER_US);
	test_profile_add_samples(
		profile, "app",
		test_profile_add_stack(profile, STACK_TERMINATION_UNVERIFIED, "main 2_Z1fd"), 4,
		1500 * NS_PER_US);
	assert_folded_output(profile, EXPORT_WEIGHT_SAMPLES, "other;main;f 8\napp;main;f 7\n");
	assert_folded_output(profile, EXPORT_WEIGHT_TIME, "other;main;f 8000\napp;main;f 10500\n");
}

TEST(folded_marks_kernel_jit_truncated_and_empty_stacks)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();

	assert_folded_output(profile, EXPORT_WEIGHT_SAMPLES, "");
	test_profile_add_samples(profile, "", STACK_TERMINATION_UNVERIFIED, 1, 1);
	test_profile_add_samples(
		profile, "a",
		test_profile_add_stack(profile, STACK_TERMINATION_NO_RULE, "4script read 3read"), 2,
		1);
	test_profile_add_samples(profile, "a", STACK_TERMINATION_NO_USER_STACK, 3, 1);
	assert_folded_output(profile, EXPORT_WEIGHT_SAMPLES,
			     "[unknown];[no frames] 1\n"
			     "a;[truncated: no unwind rule];script_[j];read;read_[k] 2\n"
			     "a;[truncated: no user stack];[no frames] 3\n");
}

TEST(folded_escapes_separators_and_control_characters)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();

	test_profile_add_samples(
		profile, "a;b\n",
		test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "Lmain; \033[2Jgrüß\xff"),
		1, 1);
	assert_folded_output(profile, EXPORT_WEIGHT_SAMPLES,
			     "a:b\\x0a;Lmain:;\\x1b[2Jgrüß\\xff 1\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folded_merges_stacks_with_identical_text),
		cmocka_unit_test(folded_marks_kernel_jit_truncated_and_empty_stacks),
		cmocka_unit_test(folded_escapes_separators_and_control_characters),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
