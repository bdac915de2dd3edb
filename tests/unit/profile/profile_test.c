/* Tests the rotation of a profile and the indexes of its samples. */
#include "profile/profile.h"

#include "support/profiles.h"
#include "support/test.h"

TEST(rotation_moves_tables_and_keeps_header_events_and_symbols)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();
	const struct profile_symbols *symbols = profile->symbols;

	test_profile_add_samples(profile, "app",
				 test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main f"),
				 3, 1);
	profile->header[HEADER_HOST] = profile_intern_string(profile, "example");
	profile->end_timestamp_ns = 70;

	struct profile *previous = profile_rotate(profile);

	assert_int_equal(previous->samples.row_count, 3);
	assert_int_equal(previous->locations.count, 2);
	assert_int_equal(previous->symbols->spans.count, 0);
	profile_destroy(previous);
	assert_ptr_equal(profile->symbols, symbols);
	assert_int_equal(symbols->spans.count, 2);
	assert_int_equal(profile->samples.row_count, 0);
	assert_int_equal(profile->locations.count, 0);
	assert_int_equal(profile->start_timestamp_ns, 70);
	assert_string_equal(profile->header[HEADER_HOST], "example");
	assert_string_equal(profile->events.items[0].name, "cpu-clock");
}

TEST(stack_update_is_queued_only_for_dropped_sample)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();
	struct sample_row row = { .stack = STACK_TERMINATION_DEFERRED_MISSING };
	uint64_t dropped_index = profile_add_sample(profile, &row);

	profile_drop_samples(profile, 1);

	uint64_t retained_index = profile_add_sample(profile, &row);

	profile_update_sample_stack(profile, retained_index, &row, STACK_TERMINATION_ROOT);
	assert_int_equal(profile->samples.stack[0], STACK_TERMINATION_ROOT);
	assert_int_equal(profile->stack_updates.count, 0);
	profile_update_sample_stack(profile, dropped_index, &row, STACK_TERMINATION_ROOT);
	assert_int_equal(profile->stack_updates.count, 1);
	assert_int_equal(profile->stack_updates.items[0].sample_index, dropped_index);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rotation_moves_tables_and_keeps_header_events_and_symbols),
		cmocka_unit_test(stack_update_is_queued_only_for_dropped_sample),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
