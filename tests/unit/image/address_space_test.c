/* Tests an address space against a reference model with one entry for each page. */
#include "image/address_space.h"
#include "support/test.h"

constexpr uint64_t PAGE_COUNT = 64;

TEST(random_map_and_unmap_match_reference_model)
{
	struct address_space space = {};
	uint64_t rng_state = 5;
	uint64_t expected_offsets[PAGE_COUNT] = {}; /* 0 means unmapped */

	for (int iteration = 0; iteration < 5000; iteration++) {
		uint64_t start = random_get_below(&rng_state, PAGE_COUNT);
		uint64_t end =
			start + random_get_below(&rng_state, MIN(PAGE_COUNT - start, 12) + 1);
		uint64_t offset = iteration % 4 ? 1000 * (iteration + 1) : 0;

		if (offset)
			address_space_map(&space, (struct mapping){ .start = start,
								    .end = end,
								    .image_offset = offset });
		else
			address_space_unmap(&space, start, end);
		for (uint64_t page = start; page < end; page++)
			expected_offsets[page] = offset ? offset + page - start : 0;
		for (uint64_t page = 0; page < PAGE_COUNT; page++) {
			const struct mapping *mapping = address_space_find(&space, page);

			assert_int_equal(mapping ? mapping_get_image_offset(mapping, page) : 0,
					 expected_offsets[page]);
		}
	}
	address_space_free(&space);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		random_map_and_unmap_match_reference_model) };

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
