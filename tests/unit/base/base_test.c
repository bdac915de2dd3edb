/* Tests the containers, the cursor and the string helpers. */
#include "base/cursor.h"
#include "base/map.h"
#include "base/number_set.h"
#include "base/sort.h"
#include "base/string.h"
#include "base/string_table.h"
#include "support/test.h"

TEST(map_matches_reference_array_after_random_updates)
{
	uint64_t rng_state = 1, expected_values[300] = {}, count = 0;
	AUTO(map_free) struct map map = {};

	for (int step = 0; step < 20000; step++) {
		uint64_t key = random_get_below(&rng_state, ARRAY_SIZE(expected_values));

		assert_int_equal(map_get(&map, -key), expected_values[key]);
		count -= expected_values[key] != 0;
		expected_values[key] = random_get_below(&rng_state, 3);
		count += expected_values[key] != 0;
		if (expected_values[key])
			map_put(&map, -key, expected_values[key]);
		else
			map_remove(&map, -key);
		assert_int_equal(map.count, count);
	}
	map_foreach(entry, &map)
		count -= expected_values[-entry->key] == entry->value;
	assert_int_equal(count, 0);
}

TEST(map_distinguishes_id_zero_from_absent_key)
{
	AUTO(map_free) struct map map = {};

	assert_int_equal(map_get_id(&map, 7), NO_ID);
	map_put_id(&map, 7, 0);
	assert_int_equal(map_get_id(&map, 7), 0);
	assert_true(map_contains(&map, 7));
	assert_false(map_contains(&map, 8));
}

TEST(number_set_parses_lists_and_rejects_malformed_ones)
{
	static const char *const malformed[] = { "", "1,", "-1", "3-2", "1-", "1x", "4294967295" };
	AUTO_VEC(number_set) set = {};

	assert_ok(number_set_parse(&set, "0,2-5"));
	for (uint64_t number = 0; number < 8; number++)
		assert_int_equal(number_set_matches(&set, number), number <= 5 && number != 1);
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_error(number_set_parse(&set, malformed[i]), "expected numbers");
}

static bool is_id_equal(const void *, uint32_t id, const void *key)
{
	return id == *(const uint32_t *)key;
}

TEST(intern_index_distinguishes_colliding_items)
{
	AUTO(intern_index_free) struct intern_index index = {};

	for (uint32_t id = 0; id < 500; id++)
		assert_int_equal(
			intern_index_find_or_insert(&index, id % 3, is_id_equal, nullptr, &id, id),
			id);
	for (uint32_t id = 0; id < 500; id++)
		assert_int_equal(
			intern_index_find_or_insert(&index, id % 3, is_id_equal, nullptr, &id, 500),
			id);
}

TEST(string_table_gives_equal_strings_same_id)
{
	AUTO(string_table_free) struct string_table strings = {};

	assert_int_equal(string_table_intern(&strings, ""), 0);
	assert_int_equal(string_table_intern(&strings, "main"), 1);
	assert_int_equal(string_table_intern_bytes(&strings, "main", 2), 2);
	assert_int_equal(string_table_intern_bytes(&strings, "mainly", 4), 1);
	assert_string_equal(string_table_get(&strings, 2), "ma");
}

TEST(sorted_pairs_are_stable_and_searchable)
{
	uint64_t rng_state = 2;

	for (size_t count = 1; count < 5000; count = 2 * count + 1) {
		AUTO_VEC(u64_pair_vec) items = {};
		uint64_t mask = random_get_u64(&rng_state) & 0x8100000300010006, sum = 0;

		for (size_t i = 0; i < count; i++)
			vec_push(&items,
				 (struct u64_pair){ (random_get_u64(&rng_state) & mask) | 1, i });
		u64_pairs_sort(items.items, count);
		assert_null(vec_find_floor(&items, key, 0));
		for (const struct u64_pair *item = items.items; item < vec_get_last(&items);
		     item++) {
			sum += item->value;
			if (item->key == item[1].key)
				assert_true(item->value < item[1].value);
			else
				assert_ptr_equal(vec_find_floor(&items, key, item[1].key - 1),
						 item);
			assert_true(item->key <= item[1].key);
		}
		assert_int_equal(sum + vec_get_last(&items)->value, count * (count - 1) / 2);
	}
}

TEST(cursor_reads_both_byte_orders_with_sticky_failure)
{
	static const uint8_t bytes[] = { 1, 2, 3, 4, 0xac, 0x02, 'o', 'k', 0, 'x' };
	struct cursor little_endian = cursor_create(bytes, sizeof(bytes), HOST_IS_BIG_ENDIAN);
	struct cursor big_endian = cursor_create(bytes, sizeof(bytes), !HOST_IS_BIG_ENDIAN);

	assert_int_equal(cursor_read_u32(&big_endian), 0x01020304);
	assert_null(cursor_read_array(&big_endian, BIT(61), 8));
	assert_int_equal(cursor_read_u8(&big_endian), 0);
	assert_int_equal(cursor_read_u32(&little_endian), 0x04030201);
	assert_int_equal(cursor_read_varint(&little_endian), 300);
	assert_string_equal(cursor_read_string(&little_endian), "ok");
	assert_false(little_endian.has_failed);
	assert_string_equal(cursor_read_string(&little_endian), "");
	cursor_seek(&little_endian, 0);
	assert_true(little_endian.has_failed && big_endian.has_failed);
}

TEST(string_make_printable_escapes_control_and_invalid_bytes)
{
	static const struct {
		const char *raw, *printable;
		size_t width;
	} cases[] = {
		{ .raw = "plain", .printable = "plain", .width = 5 },
		{ .raw = "größe 関数", .printable = "größe 関数", .width = 10 },
		{ .raw = "\033[m\n", .printable = "\\x1b[m\\x0a", .width = 10 },
		{ .raw = "\xc2\x9b", .printable = "\\xc2\\x9b", .width = 8 },
		{ .raw = "\xe2\x80\xa8", .printable = "\\xe2\\x80\\xa8", .width = 12 },
		{ .raw = "\xed\xa0\x80", .printable = "\\xed\\xa0\\x80", .width = 12 },
		{ .raw = "end\xc3", .printable = "end\\xc3", .width = 7 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *printable = string_make_printable(cases[i].raw);

		assert_string_equal(printable, cases[i].printable);
		assert_int_equal(string_get_display_width(printable), cases[i].width);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_matches_reference_array_after_random_updates),
		cmocka_unit_test(map_distinguishes_id_zero_from_absent_key),
		cmocka_unit_test(number_set_parses_lists_and_rejects_malformed_ones),
		cmocka_unit_test(intern_index_distinguishes_colliding_items),
		cmocka_unit_test(string_table_gives_equal_strings_same_id),
		cmocka_unit_test(sorted_pairs_are_stable_and_searchable),
		cmocka_unit_test(cursor_reads_both_byte_orders_with_sticky_failure),
		cmocka_unit_test(string_make_printable_escapes_control_and_invalid_bytes),

	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
