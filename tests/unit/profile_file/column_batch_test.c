/* Tests the splitting of a batch into columns. */
#include "profile_file/column_batch.h"

#include "support/test.h"

/* Column 63, which is unknown, with two bytes; then COLUMN_TIMES with one. */
static const uint8_t batch_bytes[] = { 126, 2, 9, 9, 2 * COLUMN_TIMES, 1, 42 };

TEST(unknown_column_is_skipped)
{
	struct column_reader reader;

	assert_true(column_reader_init(&reader, batch_bytes, sizeof(batch_bytes)));
	assert_int_equal(column_reader_read_varint(&reader, COLUMN_TIMES), 42);
}

TEST(truncated_column_is_rejected)
{
	struct column_reader reader;

	assert_false(column_reader_init(&reader, batch_bytes, sizeof(batch_bytes) - 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unknown_column_is_skipped),
		cmocka_unit_test(truncated_column_is_rejected),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
