/* Tests the escaping of names in folded stacks. */
#include "profile/folded_label.h"

#include "base/string.h"
#include "support/test.h"

TEST(random_name_round_trips_and_looks_like_no_syntax)
{
	static const char *const pieces[] = {
		" ", "#", "_[k]", "_[j]", "\\", "x20", "x5c", "f", "1"
	};
	uint64_t rng_state = 1;

	for (unsigned round = 0; round < 5000; round++) {
		AUTO_VEC(byte_vec) name = {};

		for (unsigned index = 0; index <= round % 6; index++)
			string_append(&name,
				      pieces[random_get_below(&rng_state, ARRAY_SIZE(pieces))]);
		vec_push(&name, '\0');

		AUTO_FREE char *label = folded_label_escape((char *)name.items, false);
		AUTO_FREE char *decoded =
			folded_label_unescape(string_view_trim(string_view_from_string(label)));

		assert_string_equal(decoded, (char *)name.items);
		assert_false(string_ends_with(label, "_[k]") || string_ends_with(label, "_[j]"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_name_round_trips_and_looks_like_no_syntax),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
