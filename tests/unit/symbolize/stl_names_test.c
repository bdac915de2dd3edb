/* Tests the simplification of C++ standard library names. */
#include "symbolize/stl_names.h"

#include "base/string.h"
#include "support/test.h"
#include "symbolize/demangle.h"

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static void assert_simplified(const char *name, const char *expected)
{
	AUTO_FREE char *simplified = simplify_stl_name(name);

	assert_string_equal(simplified, expected);
}

TEST(default_arguments_are_removed_and_typedefs_restored)
{
	assert_simplified("f[abi:cxx11](" STRING " const&)", "f(std::string const&)");
	assert_simplified("std::map<" STRING ", int, std::less<" STRING
			  " >, std::allocator<std::pair<" STRING " const, int> > >::at()",
			  "std::map<std::string, int>::at()");
	assert_simplified(
		"std::__1::unordered_set<int, std::__1::hash<int>, std::__1::equal_to<int>, "
		"std::__1::allocator<int> >",
		"std::unordered_set<int>");
	assert_simplified("std::unique_ptr<A, std::default_delete<A> >", "std::unique_ptr<A>");
	assert_simplified(
		"__gnu_cxx::__normal_iterator<int const*, std::vector<int, std::allocator<int> > >",
		"std::vector<int>::const_iterator");
	assert_simplified("std::_List_iterator<void (*)(int, int)>",
			  "std::list<void (*)(int, int)>::iterator");
	assert_simplified(
		"operator<< <A>(std::basic_ostream<wchar_t, std::char_traits<wchar_t> >&)",
		"operator<< <A>(std::wostream&)");
}

TEST(smart_demangling_simplifies_names)
{
	AUTO_FREE char *demangled =
		demangle_symbol("_ZNSt6vectorIiSaIiEE9push_backERKi@plt", DEMANGLE_SMART);
	assert_string_equal(demangled, "std::vector<int>::push_back(int const&)@plt");
}

TEST(non_default_arguments_are_preserved)
{
	static const char *const names[] = {
		"std::set<int, std::greater<int>>",
		"std::set<int, std::less<void>>",
		"std::vector<int, Pool<int>>",
		"mine::box<int, std::allocator<int>>",
		"std::pair<int, std::allocator<int>>",
		"std::map<int, std::deque<int>>",
		"A<int>::operator->()",
		"A::operator>>=(int)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_simplified(names[i], names[i]);
}

TEST(malformed_names_do_not_grow)
{
	static const char *const tokens[] = { "<",
					      ">",
					      ",",
					      " ",
					      "(",
					      ")",
					      "[abi:",
					      "]",
					      "char",
					      "operator",
					      "std::basic_string<",
					      "std::allocator<",
					      "__gnu_cxx::__normal_iterator<",
					      "__1::" };
	uint64_t rng_state = 1;

	for (int iteration = 0; iteration < 20000; iteration++) {
		AUTO_VEC(byte_vec) name = {};

		for (int i = 0; i < 12; i++)
			string_append_format(
				&name, "%s",
				tokens[random_get_below(&rng_state, ARRAY_SIZE(tokens))]);
		vec_push(&name, '\0');

		AUTO_FREE char *simplified = simplify_stl_name((char *)name.items);
		assert_true(strlen(simplified) < name.count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(default_arguments_are_removed_and_typedefs_restored),
		cmocka_unit_test(smart_demangling_simplifies_names),
		cmocka_unit_test(non_default_arguments_are_preserved),
		cmocka_unit_test(malformed_names_do_not_grow),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
