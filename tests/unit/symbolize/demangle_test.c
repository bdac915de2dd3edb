/* Tests the demangling styles, and the limits on long and deeply nested names. */
#include "symbolize/demangle.h"

#include <string.h>

#include "base/memory.h"
#include "support/test.h"

static void assert_demangled(const char *name, enum demangle_style style, const char *expected)
{
	AUTO_FREE char *demangled = demangle_symbol(name, style);

	assert_string_equal(demangled, expected);
}

TEST(styles_differ_in_parameters_and_versions)
{
	assert_demangled("_ZN1a1fEi@@V_1.2", DEMANGLE_NONE, "_ZN1a1fEi@@V_1.2");
	assert_demangled("_ZN1a1fEi@@V_1.2", DEMANGLE_PERF, "a::f@@V_1.2");
	assert_demangled("_ZN1a1fEi@@V_1.2", DEMANGLE_SHORT, "a::f");
	assert_demangled("_ZN1a1fEi@@V_1.2", DEMANGLE_NORMAL, "a::f(int)");
	assert_demangled("memcpy@GLIBC_2.2.5", DEMANGLE_NORMAL, "memcpy");
	assert_demangled("_Z1fi@plt", DEMANGLE_NORMAL, "f(int)@plt");
	assert_demangled("_Z1fi.cold", DEMANGLE_NORMAL, "f(int) [clone .cold]");
	assert_demangled("_Z1fi.isra.0.cold", DEMANGLE_SHORT, "f");
}

TEST(unmangled_names_are_unchanged)
{
	static const char *const names[] = { "",       "i",	   "f.part.0", "_Z",
					     "_Reset", "puts@plt", "@x",       "JS:*f lib/@scope" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_demangled(names[i], DEMANGLE_NORMAL, names[i]);
}

TEST(rust_hashes_are_removed)
{
	assert_demangled("_ZN4prog4spin17h0123456789abcdefE", DEMANGLE_NORMAL, "prog::spin");
	assert_demangled("_ZN4prog4spin17h0123456789abcdefE.llvm.123", DEMANGLE_NORMAL,
			 "prog::spin");
	assert_demangled("_ZN40_$LT$prog..Mill$u20$as$u20$prog..Job$GT$3run17h0123456789abcdefE",
			 DEMANGLE_SHORT, "<prog::Mill as prog::Job>::run");
	assert_demangled("_RNvCs1234_4prog4spin", DEMANGLE_NORMAL, "prog::spin");
}

static char *create_padded_name(const char *prefix, char filler, size_t count, const char *suffix)
{
	char *name = xasprintf("%s%*s%s", prefix, (int)count, "", suffix);

	memset(name + strlen(prefix), filler, count);
	return name;
}

TEST(long_names_are_demangled)
{
	AUTO_FREE char *name = create_padded_name("_Z5000", 'x', 5000, "v");
	AUTO_FREE char *expected = create_padded_name("", 'x', 5000, "()");

	assert_demangled(name, DEMANGLE_NORMAL, expected);
}

TEST(deeply_nested_names_stay_mangled)
{
	for (size_t depth = 2000; depth < 2000000; depth *= 4) {
		AUTO_FREE char *pointers = create_padded_name("_Z1f", 'P', depth, "i");
		AUTO_FREE char *references = create_padded_name("_RINvC1a1f", 'R', depth, "uE");

		assert_demangled(pointers, DEMANGLE_NORMAL, pointers);
		assert_demangled(references, DEMANGLE_NORMAL, references);
	}
}

TEST(exponentially_expanding_name_stays_mangled)
{
	AUTO_FREE char *name = xstrdup("_Z1f1aIiE");

	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
		AUTO_FREE char *previous_name = name;

		name = xasprintf("%sS_IS%c_S%c_E", previous_name, *digit, *digit);
	}
	assert_demangled(name, DEMANGLE_NORMAL, name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(styles_differ_in_parameters_and_versions),
		cmocka_unit_test(unmangled_names_are_unchanged),
		cmocka_unit_test(rust_hashes_are_removed),
		cmocka_unit_test(long_names_are_demangled),
		cmocka_unit_test(deeply_nested_names_stay_mangled),
		cmocka_unit_test(exponentially_expanding_name_stays_mangled),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
