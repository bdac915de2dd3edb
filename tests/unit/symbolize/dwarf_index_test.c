/* Tests inlined calls and source lines in the DWARF of real compilers. */
#include "unit/symbolize/elf_fixture.h"

static void inlined_calls_are_found_in_each_dwarf_variant(void **state)
{
	static const char *const commands[][2] = {
		{ "gcc", "" },
		{ "gcc -gdwarf-4", "" },
		{ "gcc -gz", "" },
		{ "gcc -gz -m32", "" },
		{ "gcc -flto", "" },
		{ "gcc -gsplit-dwarf", "" },
		{ "gcc -gsplit-dwarf -gdwarf-4", "" },
		{ "gcc -include stdio.h -fno-eliminate-unused-debug-types",
		  "&& cp prog twin && dwz -m shared prog twin" },
		{ "clang", "" },
		{ "clang -gsplit-dwarf", "" },
	};

	write_inline_source(*state);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		AUTO_FREE char *command =
			xasprintf("%s -O2 -g src/a.c -o prog %s", commands[i][0], commands[i][1]);

		if (try_build_program(*state, command, RESOLVE_LINES))
			assert_inlined_frames(*state, command);
	}
}

static void calls_inlined_in_a_lambda_have_linkage_names(void **state)
{
	resolver_fixture_append_to_file(
		*state, "a.cc",
		"volatile int sink;\n"
		"namespace n { template <class T> inline void put(T v) { sink = v; } }\n"
		"int main() { auto f = []() __attribute__((noipa)) { n::put(1); }; f(); }\n");
	build_program(*state, "g++ -O2 -g a.cc -o prog", RESOLVE_LINES);
	assert_true(find_offset_with_frames(*state, "_ZZ4mainENKUlvE_clEv:3;_ZN1n3putIiEEvT_:2"));
}

static void dwarf_of_discarded_code_is_ignored(void **state)
{
	write_inline_source(*state);
	resolver_fixture_append_to_file(*state, "src/a.c",
					"INLINE void pad(void) { asm(\".skip 65536\"); }\n"
					"void unused(void) { pad(); }\n");
	build_program(*state, "cc -O2 -g -ffunction-sections -Wl,--gc-sections src/a.c -o prog",
		      RESOLVE_INLINES);
	assert_true(find_offset_with_frames(*state, "holder:0;shallow:0;deep:0"));
	assert_true(find_offset_with_frames(*state, "_start:0"));
	assert_false(find_offset_with_frames(*state, "_start:0;pad:0"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RESOLVER_TEST(inlined_calls_are_found_in_each_dwarf_variant),
		RESOLVER_TEST(calls_inlined_in_a_lambda_have_linkage_names),
		RESOLVER_TEST(dwarf_of_discarded_code_is_ignored),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
