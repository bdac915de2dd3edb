/* Tests the names of display symbols. */
#include "analysis/display_symbols.h"

#include "support/profiles.h"
#include "support/test.h"

TEST(unsymbolized_function_is_named_by_address)
{
	static const struct {
		uint32_t image;
		enum symbol_status status;
		const char *expected_name;
	} cases[] = {
		{ .image = TEST_IMAGE_LIBRARY,
		  .status = SYMBOL_STATUS_STRIPPED,
		  .expected_name = "[libz.so.1+0x4a10]" },
		{ .image = TEST_IMAGE_PROGRAM,
		  .status = SYMBOL_STATUS_NO_FUNCTION,
		  .expected_name = "[program+0x4a10]" },
		{ .image = TEST_IMAGE_KERNEL,
		  .status = SYMBOL_STATUS_BINARY_MISSING,
		  .expected_name = "[kernel 0x4a10]" },
		{ .image = TEST_IMAGE_JIT,
		  .status = SYMBOL_STATUS_BINARY_MISSING,
		  .expected_name = "[jit 0x4a10]" },
		{ .image = 0,
		  .status = SYMBOL_STATUS_INVALID,
		  .expected_name = "[invalid 0x4a10]" },
		{ .image = 0,
		  .status = SYMBOL_STATUS_UNMAPPED,
		  .expected_name = "[unknown 0x4a10]" },
	};
	AUTO_PROFILE struct profile *profile = test_profile_create();

	for (size_t index = 0; index < ARRAY_SIZE(cases); index++)
		test_profile_add_location(profile,
					  (struct function){ .start = 0xa10,
							     .bias = 0x4000,
							     .image = cases[index].image,
							     .status = cases[index].status },
					  "");

	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_NORMAL);
	for (size_t index = 0; index < ARRAY_SIZE(cases); index++)
		assert_string_equal(
			symbols.entries.items[symbols.symbol_by_function.items[index]].name,
			cases[index].expected_name);
}

TEST(only_truncated_roots_have_symbols)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_NORMAL);
	uint32_t symbol = symbols.symbol_by_root[STACK_TERMINATION_NO_RULE];

	assert_string_equal(symbols.entries.items[symbol].name, "[truncated: no unwind rule]");
	assert_int_equal(symbols.symbol_by_root[STACK_TERMINATION_ROOT], NO_ID);
	assert_int_equal(symbols.symbol_by_root[STACK_TERMINATION_UNVERIFIED], NO_ID);
	assert_int_equal(symbols.symbol_by_root[STACK_TERMINATION_COUNT], NO_ID);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unsymbolized_function_is_named_by_address),
		cmocka_unit_test(only_truncated_roots_have_symbols),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
