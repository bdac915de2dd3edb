/* Tests the resolver's detail levels, and its results for images without a file. */
#include "unit/symbolize/elf_fixture.h"

static void lower_detail_omits_lines_and_inlined_calls(void **state)
{
	write_inline_source(*state);
	build_program(*state, "cc -O2 -g src/a.c -o prog", RESOLVE_INLINES);

	uint64_t offset = find_offset_with_frames(*state, "holder:0;shallow:0;deep:0");
	assert_true(offset);
	resolver_fixture_open_image(*state, IMAGE_ELF, "prog", RESOLVE_SYMBOLS);
	assert_int_equal(resolver_fixture_look_up(*state, offset).frame_count, 1);
}

static void absent_file_is_reported_as_missing(void **state)
{
	resolver_fixture_open_image(*state, IMAGE_ELF, "absent", RESOLVE_LINES);
	assert_int_equal(resolver_fixture_look_up(*state, 0x1000).status,
			 SYMBOL_STATUS_BINARY_MISSING);
}

static void address_outside_any_image_is_reported_as_unmapped(void **state)
{
	resolver_fixture_open_image(*state, IMAGE_NONE, "", RESOLVE_LINES);
	assert_int_equal(resolver_fixture_look_up(*state, 0x1000).status, SYMBOL_STATUS_UNMAPPED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RESOLVER_TEST(lower_detail_omits_lines_and_inlined_calls),
		RESOLVER_TEST(absent_file_is_reported_as_missing),
		RESOLVER_TEST(address_outside_any_image_is_reported_as_unmapped),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
