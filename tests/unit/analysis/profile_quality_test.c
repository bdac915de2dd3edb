/* Tests the quality counts and the summary that is printed for them. */
#include "analysis/profile_quality.h"

#include "support/profiles.h"
#include "support/test.h"

static struct profile *create_profile_with_complete_stacks(size_t sample_count)
{
	struct profile *profile = test_profile_create();

	test_profile_add_samples(
		profile, "a", test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main work"),
		sample_count, 1);
	return profile;
}

static struct profile_quality compute_quality(const struct profile *profile)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};

	stack_weights_add(&weights, profile);
	return profile_quality_compute(profile, &weights);
}

static void assert_summary_contains(const struct profile *profile, const char *expected_text)
{
	struct profile_quality quality = compute_quality(profile);
	AUTO_FREE char *summary = quality_summary_format(&quality);

	if (!strstr(summary, expected_text))
		fail_msg("expected \"%s\" in: %s", expected_text, summary);
}

static uint32_t push_unsymbolized_frame(struct profile *profile, uint32_t stack, uint32_t image,
					enum symbol_status status)
{
	struct function function = { .image = image, .status = status };

	return profile_intern_node(profile, stack,
				   test_profile_add_location(profile, function, ""));
}

TEST(unverified_stacks_and_stripped_functions_are_clean)
{
	AUTO_PROFILE struct profile *profile = create_profile_with_complete_stacks(10);

	assert_summary_contains(profile, "Ledger: clean. 0 lost, 100.0% of stacks complete.\n");
	test_profile_add_samples(profile, "a",
				 push_unsymbolized_frame(profile, STACK_TERMINATION_UNVERIFIED,
							 TEST_IMAGE_LIBRARY,
							 SYMBOL_STATUS_STRIPPED),
				 90, 1);
	assert_summary_contains(profile, "Ledger: clean.");
}

TEST(loss_is_reported_from_1_percent_and_misleads_from_3)
{
	AUTO_PROFILE struct profile *profile = create_profile_with_complete_stacks(970);

	profile->stats[RECORDING_STAT_LOST_RING_FULL] = 9;
	assert_summary_contains(profile, "clean. 9 lost");
	profile->stats[RECORDING_STAT_LOST_RING_FULL] = 10;
	assert_summary_contains(
		profile,
		"minor data loss.\n  1.0% of samples were lost: a ring buffer was full.\n"
		"    Fix: enlarge the ring buffers with -m, or lower the frequency with -F.\n");
	profile->stats[RECORDING_STAT_LOST_RING_FULL] = 30;
	assert_summary_contains(profile, "may mislead.\n  3.0% of samples were lost");
}

TEST(causes_below_threshold_are_summed)
{
	AUTO_PROFILE struct profile *profile = create_profile_with_complete_stacks(985);

	test_profile_add_samples(
		profile, "a",
		test_profile_add_stack(profile, STACK_TERMINATION_COPY_TOO_SMALL, "work"), 8, 1);
	test_profile_add_samples(profile, "a", STACK_TERMINATION_NO_RULE, 7, 1);
	assert_int_equal(
		compute_quality(profile).sample_count_by_termination[STACK_TERMINATION_ROOT], 985);
	assert_int_equal(
		compute_quality(profile).sample_count_by_termination[STACK_TERMINATION_NO_RULE], 7);
	assert_summary_contains(
		profile, "1.5% of stacks are truncated, most often because the stack was larger");
	assert_summary_contains(profile, "CAP_BPF");
}

TEST(unsampled_and_throttled_time_is_reported)
{
	AUTO_PROFILE struct profile *profile = create_profile_with_complete_stacks(0);

	profile->stats[RECORDING_STAT_CPU_NS] = 1000;
	profile->stats[RECORDING_STAT_UNSAMPLED_KERNEL_NS] = 400;
	profile->stats[RECORDING_STAT_THROTTLED_NS] = 20;
	assert_summary_contains(profile, "there are no samples");
	assert_summary_contains(profile,
				"40.0% of CPU time has no samples: it was spent in the kernel");
	assert_summary_contains(profile, "2.0% of the time, the kernel throttled sampling");
}

TEST(unsymbolized_frames_are_counted_for_each_sample)
{
	AUTO_PROFILE struct profile *profile = create_profile_with_complete_stacks(90);
	uint32_t stack = test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main");

	stack = push_unsymbolized_frame(profile, stack, 0, SYMBOL_STATUS_INVALID);
	stack = push_unsymbolized_frame(profile, stack, 0, SYMBOL_STATUS_INVALID);
	test_profile_add_samples(profile, "a",
				 push_unsymbolized_frame(profile, stack, TEST_IMAGE_PROGRAM,
							 SYMBOL_STATUS_NO_FUNCTION),
				 5, 1);
	test_profile_add_samples(profile, "a",
				 push_unsymbolized_frame(profile, stack, TEST_IMAGE_JIT,
							 SYMBOL_STATUS_BINARY_MISSING),
				 5, 1);
	assert_int_equal(compute_quality(profile).frame_count, 220);
	assert_int_equal(compute_quality(profile).failed_frame_count[SYMBOLIZATION_FAILURE_INVALID],
			 20);
	assert_summary_contains(profile, "9.1% of frames have an invalid return address");
	assert_summary_contains(profile, "5.0% of samples are in a binary but in no function");
	assert_summary_contains(profile, "perf map");
}

TEST(level_follows_the_affected_fraction)
{
	AUTO_PROFILE struct profile *profile = create_profile_with_complete_stacks(970);
	AUTO_PROFILE struct profile *empty_profile = create_profile_with_complete_stacks(0);
	static const struct {
		uint64_t lost_count;
		enum quality_level expected_level;
	} cases[] = {
		{ 0, QUALITY_LEVEL_CLEAN },	  { 9, QUALITY_LEVEL_CLEAN },
		{ 10, QUALITY_LEVEL_MINOR_LOSS }, { 29, QUALITY_LEVEL_MINOR_LOSS },
		{ 30, QUALITY_LEVEL_MISLEADING },
	};
	struct profile_quality quality = compute_quality(empty_profile);

	assert_int_equal(profile_quality_get_level(&quality), QUALITY_LEVEL_NO_SAMPLES);
	for (size_t index = 0; index < ARRAY_SIZE(cases); index++) {
		profile->stats[RECORDING_STAT_LOST_RING_FULL] = cases[index].lost_count;
		quality = compute_quality(profile);
		assert_int_equal(profile_quality_get_level(&quality), cases[index].expected_level);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unverified_stacks_and_stripped_functions_are_clean),
		cmocka_unit_test(loss_is_reported_from_1_percent_and_misleads_from_3),
		cmocka_unit_test(causes_below_threshold_are_summed),
		cmocka_unit_test(unsampled_and_throttled_time_is_reported),
		cmocka_unit_test(unsymbolized_frames_are_counted_for_each_sample),
		cmocka_unit_test(level_follows_the_affected_fraction),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
