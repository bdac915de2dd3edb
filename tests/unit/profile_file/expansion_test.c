/* Tests that the writer keeps a .sonde file within the reader's limit on expansion. */
#include <sys/mman.h>

#include "base/file.h"
#include "profile_file/column_batch.h"
#include "profile_file/reader.h"
#include "profile_file/writer.h"
#include "support/test.h"

/* The batches hold far more than the allowance, in a column that compresses to almost nothing. */
TEST(highly_repetitive_batches_are_readable)
{
	constexpr size_t BATCH_COUNT = 12;
	AUTO_CLOSE int fd = memfd_create("test", MFD_CLOEXEC);
	struct profile_writer *writer = profile_writer_create(fd);
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO(file_unmap) struct mapped_file file = {};
	struct error *warning;

	for (size_t index = 0; index < BATCH_COUNT; index++) {
		struct sample_encoder *encoder = sample_encoder_create();
		struct column_batch *batch = sample_encoder_encode(encoder, profile);

		vec_grow_zeroed(&batch->bytes[COLUMN_SAMPLE_CPU], 8 * MIB);
		assert_ok(profile_writer_write_batch(writer, batch));
		sample_encoder_destroy(encoder);
	}
	assert_ok(profile_writer_finish(writer));
	profile_writer_destroy(writer);
	assert_ok(file_map(fd, &file));
	assert_ok(profile_file_check_expansion(file.bytes, file.size, file.size));
	assert_error(profile_file_check_expansion(file.bytes, file.size, file.size / 2),
		     "past the limit");
	assert_ok(profile_file_read(file.bytes, file.size, profile, &warning));
	assert_ok(warning);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(highly_repetitive_batches_are_readable),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
