/* Tests the symbolization of Go code. */
#include "symbolize/go_symbols.h"

#include "support/test.h"
#include "unit/image/gopclntab_fixture.h"

TEST(both_layouts_yield_names_lines_and_inlined_calls)
{
	for (int is_since_1_20 = 0; is_since_1_20 < 2; is_since_1_20++) {
		struct encoded_table encoded = encode_table(is_since_1_20);
		struct gopclntab table = parse_table(encoded.bytes, TABLE_SIZE, &encoded);
		struct symbol_lookup lookup = {};

		assert_false(go_symbols_lookup(&table, TEXT_ADDRESS + 16, RESOLVE_LINES, &lookup));
		assert_true(go_symbols_lookup(&table, TEXT_ADDRESS + 9, RESOLVE_LINES, &lookup));
		assert_string_equal(lookup.function.name, "main.f");
		assert_string_equal(lookup.function.file, "a.go");
		assert_int_equal(lookup.function.line, 10);
		assert_int_equal(lookup.inlined_frames.count, 1);
		assert_string_equal(lookup.inlined_frames.items->name, "main.g");
		assert_int_equal(lookup.inlined_frames.items->line, 20);
		vec_free(&lookup.inlined_frames);
	}
}

TEST(corrupt_table_yields_only_functions_that_contain_the_address)
{
	struct symbol_lookup lookup = {};
	uint64_t rng_state = 1;

	for (int iteration = 0; iteration < 20000; iteration++) {
		struct encoded_table encoded = encode_table(iteration % 2);
		size_t size =
			iteration % 4 ? TABLE_SIZE : 1 + random_get_below(&rng_state, TABLE_SIZE);
		AUTO_FREE uint8_t *bytes = xmemdup(encoded.bytes, size);
		uint64_t address = TEXT_ADDRESS + random_get_below(&rng_state, 20);

		for (int i = 0; i < 3; i++)
			bytes[random_get_below(&rng_state, size)] = random_get_u64(&rng_state);
		encoded.inline_tree[random_get_below(&rng_state, 5)] =
			random_get_below(&rng_state, 20);

		struct gopclntab table = parse_table(bytes, size, &encoded);
		symbol_lookup_reset(&lookup, SYMBOL_STATUS_NO_FUNCTION, address);
		bool is_named = go_symbols_lookup(&table, address, RESOLVE_LINES, &lookup);
		struct unwind_rule rule = gopclntab_get_rule(&table, &arch_x86_64, address, false);

		assert_int_equal(is_named, rule.kind != UNWIND_RULE_NONE);
		assert_true(!is_named || address - lookup.start < lookup.size);
	}
	vec_free(&lookup.inlined_frames);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_layouts_yield_names_lines_and_inlined_calls),
		cmocka_unit_test(corrupt_table_yields_only_functions_that_contain_the_address),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
