/* Tests that profile_validate() reports each kind of invalid reference. */
#include "profile/validate.h"

#include "support/profiles.h"
#include "support/test.h"

static struct profile *create_valid_profile(void)
{
	struct profile *profile = test_profile_create();

	test_profile_add_samples(
		profile, "app", test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main f/g"),
		1, 1);
	assert_ok(profile_validate(profile));
	return profile;
}

/* Assigns `value` to `member` of a valid profile, and expects `message` from the validator. */
#define ASSERT_INVALID(member, value, message)                                 \
	do {                                                                   \
		AUTO_PROFILE struct profile *profile = create_valid_profile(); \
                                                                               \
		profile->member = (value);                                     \
		assert_error(profile_validate(profile), message);              \
	} while (0)

TEST(invalid_sample_reference_is_reported)
{
	ASSERT_INVALID(samples.stack[0], 34, "sample 0: stack is 34, expected less than 34");
	ASSERT_INVALID(samples.stack[0], STACK_TERMINATION_COUNT, "sample 0: stack");
	ASSERT_INVALID(samples.thread[0], 1, "sample 0: thread");
	ASSERT_INVALID(samples.event[0], 1, "sample 0: event");
}

TEST(invalid_node_or_location_is_reported)
{
	ASSERT_INVALID(nodes.items[32].parent, 32, "node 32: parent");
	ASSERT_INVALID(nodes.items[33].location, 2, "node 33: location");
	ASSERT_INVALID(locations.items[1].image, 5, "location 1: image");
	ASSERT_INVALID(images.items[1].kind, IMAGE_KIND_COUNT, "image 1: kind");
}

TEST(missing_or_invalid_symbol_is_reported)
{
	ASSERT_INVALID(symbols->spans.count, 1, "1 locations are symbolized, expected 2");
	ASSERT_INVALID(symbols->spans.items[0].count, 0, "location 0: has no source frame");
	ASSERT_INVALID(symbols->spans.items[1].count, 3, "location 1: last frame");
	ASSERT_INVALID(symbols->frames.items[2].function, 3, "source frame 2: function");
	ASSERT_INVALID(symbols->functions.items[0].name, 4, "function 0: name");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(invalid_sample_reference_is_reported),
		cmocka_unit_test(invalid_node_or_location_is_reported),
		cmocka_unit_test(missing_or_invalid_symbol_is_reported),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
