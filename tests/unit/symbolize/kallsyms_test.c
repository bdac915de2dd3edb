/* Tests the parsing of kallsyms files, and the bounds that are inferred for their symbols. */
#include <inttypes.h>

#include "unit/symbolize/symbol_list_fixture.h"

static void text_symbol_ends_at_next_symbol_or_page(void **state)
{
	open_list(state, IMAGE_KERNEL,
		  "\xef\xbb\xbf"
		  "1000 T _stext\r\n1000 t first\r\n\n1010 t $x\n1100 D data\n1200 W weak\n"
		  "4000 T _etext\n20000 t other\t[two]\n9000 t start\t[one]\n9100 t last\t[one]\n"
		  "20010 t stop\t[two]\n30000 d table\t[two]\n");
	assert_status(state, 0xfff, SYMBOL_STATUS_NO_FUNCTION);
	assert_name(state, 0x10ff, "first");
	assert_status(state, 0x1100, SYMBOL_STATUS_NO_FUNCTION);
	assert_name(state, 0x3fff, "weak");
	assert_status(state, 0x4000, SYMBOL_STATUS_NO_FUNCTION);
	assert_name(state, 0x90ff, "start");
	assert_name(state, 0x9fff, "last");
	assert_status(state, 0xa000, SYMBOL_STATUS_NO_FUNCTION);
	assert_name(state, 0x20010, "stop");
	assert_status(state, 0x21000, SYMBOL_STATUS_NO_FUNCTION);
}

static void absent_or_restricted_list_is_reported_as_missing(void **state)
{
	resolver_fixture_open_image(*state, IMAGE_KERNEL, "absent", RESOLVE_LINES);
	assert_status(state, 16, SYMBOL_STATUS_BINARY_MISSING);
	open_list(state, IMAGE_KERNEL, "0000000000000000 T a\n0000000000000000 T b\n");
	assert_status(state, 16, SYMBOL_STATUS_BINARY_MISSING);
}

static void all_symbols_of_unsorted_list_are_found(void **state)
{
	constexpr uint64_t SYMBOL_COUNT = 8191; /* a prime, so that any stride visits every index */
	constexpr uint64_t SYMBOL_SIZE = 16;
	uint64_t rng_state = 1, stride = 1 + random_get_below(&rng_state, SYMBOL_COUNT - 1);
	uint64_t base = 0xffffffff81000000;
	AUTO_VEC(VEC(char)) text = {};

	for (uint64_t i = 0; i < SYMBOL_COUNT; i++) {
		uint64_t symbol_index = i * stride % SYMBOL_COUNT;
		AUTO_FREE char *line = xasprintf("%" PRIx64 " t f%" PRIu64 "%s\n",
						 base + symbol_index * SYMBOL_SIZE, symbol_index,
						 random_get_below(&rng_state, 2) ? "\r" : "");

		vec_append(&text, line, strlen(line));
	}
	vec_push(&text, '\0');
	open_list(state, IMAGE_KERNEL, text.items);
	for (uint64_t symbol_index = 0; symbol_index < SYMBOL_COUNT; symbol_index++) {
		AUTO_FREE char *name = xasprintf("f%" PRIu64, symbol_index);

		assert_name(state,
			    base + symbol_index * SYMBOL_SIZE +
				    random_get_below(&rng_state, SYMBOL_SIZE),
			    name);
	}
}

static void malformed_list_yields_only_symbols_that_contain_the_address(void **state)
{
	assert_malformed_list_is_safe(state, IMAGE_KERNEL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RESOLVER_TEST(text_symbol_ends_at_next_symbol_or_page),
		RESOLVER_TEST(absent_or_restricted_list_is_reported_as_missing),
		RESOLVER_TEST(all_symbols_of_unsorted_list_are_found),
		RESOLVER_TEST(malformed_list_yields_only_symbols_that_contain_the_address),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
