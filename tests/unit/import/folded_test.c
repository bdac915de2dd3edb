/* Tests the importer of folded stacks. */
#include "support/importers.h"
#include "support/test.h"

constexpr char FOLDED_TEXT[] = "app;[truncated: bad frame];[invalid 0xdead];f x_[j];g_[k] 3\n";

TEST(import_then_export_reproduces_input)
{
	const char *const texts[] = { FOLDED_TEXT, "main 2\nmain;f 1 x 3\n",
				      "app;[no frames] 1\n" };

	for (size_t index = 0; index < ARRAY_SIZE(texts); index++) {
		assert_true(folded_detect(texts[index], strlen(texts[index])));
		assert_false(perf_script_detect(texts[index], strlen(texts[index])));
		assert_import_folds_to(folded_import, texts[index], strlen(texts[index]),
				       texts[index]);
	}
}

TEST(differential_file_preserves_both_counts_and_fractions)
{
	const char text[] = "a;b 1 0.25\na;c 0 2\n";
	AUTO_PROFILE struct profile *profile =
		import_valid_profile(folded_import, text, strlen(text));

	assert_string_equal(profile->events.items[1].name, "before");
	assert_int_equal(profile->samples.row_count, 3);
	assert_int_equal(profile->samples.weight[0], 250000);
	assert_int_equal(profile->samples.weight[1], 1000000);
}

TEST(count_overflow_is_rejected_with_line_number)
{
	const char text[] = "a 18446744073709551615\nb 1";

	assert_import_fails(folded_import, text, strlen(text), "line 2");
}

TEST(byte_order_mark_crlf_and_utf16_are_accepted)
{
	const char utf8[] = "\xef\xbb\xbf# title\r\n\r\na;b 2  \r\n";
	const char utf16[] = "\xff\xfe"
			     "a\0;\0\xfc\0 \0"
			     "2\0\r\0\n";

	assert_import_folds_to(folded_import, utf8, strlen(utf8), "a;b 2\n");
	assert_import_folds_to(folded_import, utf16, sizeof(utf16), "a;ü 2\n");
}

TEST(nul_byte_or_bare_carriage_return_is_rejected)
{
	assert_import_fails(folded_import, "a 1\nb\0 2", 8, "line 2");
	assert_import_fails(folded_import, "a 1\rb 2\r", 8, "CR alone");
}

TEST(prose_is_not_detected_as_folded_stacks)
{
	const char text[] = "Dear reader,\n";

	assert_false(folded_detect(text, strlen(text)));
}

TEST(mutated_input_gives_error_or_valid_profile)
{
	assert_import_tolerates_mutations(folded_import, FOLDED_TEXT, strlen(FOLDED_TEXT));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(import_then_export_reproduces_input),
		cmocka_unit_test(differential_file_preserves_both_counts_and_fractions),
		cmocka_unit_test(count_overflow_is_rejected_with_line_number),
		cmocka_unit_test(byte_order_mark_crlf_and_utf16_are_accepted),
		cmocka_unit_test(nul_byte_or_bare_carriage_return_is_rejected),
		cmocka_unit_test(prose_is_not_detected_as_folded_stacks),
		cmocka_unit_test(mutated_input_gives_error_or_valid_profile),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
