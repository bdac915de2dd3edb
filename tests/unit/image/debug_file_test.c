/* Tests the verification of separate debug files. */
#include "unit/symbolize/elf_fixture.h"

static void debuglink_file_is_used_only_if_it_matches(void **state)
{
	static const char *const build_id_styles[] = { "none", "sha1" };

	write_inline_source(*state);
	for (size_t i = 0; i < ARRAY_SIZE(build_id_styles); i++) {
		AUTO_FREE char *command =
			xasprintf("cc -O2 -g -Wl,--build-id=%s src/a.c -o prog && "
				  "objcopy --only-keep-debug prog .debug/prog && "
				  "objcopy -S --add-gnu-debuglink=.debug/prog prog",
				  build_id_styles[i]);

		build_program(*state, command, RESOLVE_LINES);
		assert_inlined_frames(*state, command);
		build_program(*state, "cc -O2 -g -Dsink=other src/a.c -o .debug/prog",
			      RESOLVE_SYMBOLS);
		assert_false(find_offset_with_frames(*state, "holder:0"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RESOLVER_TEST(debuglink_file_is_used_only_if_it_matches),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
