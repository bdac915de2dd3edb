/* Tests the codec of code snapshots. */
#include "profile/code_snapshot.h"

#include "profile_file/codec.h"
#include "profile_file/column_batch.h"
#include "support/test.h"

TEST(snapshot_decodes_when_complete_and_fails_when_truncated)
{
	uint8_t bytes[] = { 0x07, 0xfe };
	struct code_snapshot expected = {
		.start = 0x1234,
		.size = sizeof(bytes),
		.image = 1,
		.arch = &arch_s390x,
		.bytes = bytes,
	};
	struct column_batch *batch = code_snapshots_encode(&(code_snapshot_vec){
		.items = &expected,
		.count = 1,
		.capacity = 1,
	});
	const byte_vec *column = &batch->bytes[COLUMN_CODE];

	for (size_t size = 1; size <= column->count; size++) {
		struct column_reader reader = { .bytes[COLUMN_CODE] =
							cursor_create(column->items, size, false) };
		AUTO(code_snapshots_free) code_snapshot_vec snapshots = {};

		assert_int_equal(code_snapshots_decode(&snapshots, &reader, 2),
				 size == column->count);
		vec_foreach(actual, &snapshots) {
			assert_ptr_equal(actual->arch, &arch_s390x);
			assert_int_equal(actual->start, expected.start);
			assert_memory_equal(actual->bytes, bytes, sizeof(bytes));
		}
	}
	column_batch_destroy(batch);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(snapshot_decodes_when_complete_and_fails_when_truncated),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
