/* Tests the unwind rules that are derived from a Go pclntab. */
#include "image/gopclntab.h"

#include "support/test.h"
#include "unit/image/gopclntab_fixture.h"

TEST(both_layouts_yield_the_frame_size_at_the_lookup_address)
{
	for (int is_since_1_20 = 0; is_since_1_20 < 2; is_since_1_20++) {
		struct encoded_table encoded = encode_table(is_since_1_20);
		struct gopclntab table = parse_table(encoded.bytes, TABLE_SIZE, &encoded);
		uint64_t address = TEXT_ADDRESS + 4;

		assert_int_equal(gopclntab_get_rule(&table, &arch_x86_64, address, true).cfa_offset,
				 8);
		assert_int_equal(
			gopclntab_get_rule(&table, &arch_x86_64, address, false).cfa_offset, 32);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_layouts_yield_the_frame_size_at_the_lookup_address),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
