/* Helpers for the tests of the text symbol lists: kallsyms and perf maps. */
#pragma once

#include "support/resolver_fixture.h"

static inline void assert_name(void **state, uint64_t address, const char *expected_name)
{
	assert_string_equal(
		symbol_info_get_outermost_name(resolver_fixture_look_up(*state, address)),
		expected_name);
}

static inline void assert_status(void **state, uint64_t address, enum symbol_status expected_status)
{
	assert_int_equal(resolver_fixture_look_up(*state, address).status, expected_status);
}

static inline void open_list(void **state, enum image_kind kind, const char *text)
{
	resolver_fixture_append_to_file(*state, "list", text);
	resolver_fixture_open_image(*state, kind, "list", RESOLVE_LINES);
}

/* Each lookup asserts that the symbol it finds contains the address. */
static inline void assert_malformed_list_is_safe(void **state, enum image_kind kind)
{
	static const char *const tokens[] = {
		"0x", "1",   "a0", " ",	  " ",	"\t",	"\n",
		"\r", " t ", "[",  "fff", "-1", "\xff", "ffffffffffffffff"
	};
	uint64_t rng_state = 3;

	for (int i = 0; i < 10000; i++)
		resolver_fixture_append_to_file(
			*state, "list", tokens[random_get_below(&rng_state, ARRAY_SIZE(tokens))]);
	resolver_fixture_open_image(*state, kind, "list", RESOLVE_LINES);
	for (int i = 0; i < 10000; i++)
		resolver_fixture_look_up(*state, random_get_u64(&rng_state) >> i % 64);
}
