/* Tests that the content ids of images are preserved in a profile. */
#include "profile/content_id.h"

#include <sys/mman.h>

#include "base/file.h"
#include "profile/merge.h"
#include "profile_file/reader.h"
#include "profile_file/writer.h"
#include "support/test.h"

TEST(content_ids_survive_merge_and_file_round_trip)
{
	const struct content_id ids[] = {
		{ .load_size_bytes = 1,
		  .load_hash = UINT64_MAX,
		  .symtab_hash = 3,
		  .dwarf_hash = 4,
		  .debuglink_crc = 5 },
		{},
		{ .load_size_bytes = 1, .load_hash = UINT64_MAX, .symtab_hash = 6 },
	};
	AUTO_PROFILE struct profile *source = profile_create();
	AUTO_PROFILE struct profile *merged = profile_create();
	AUTO_PROFILE struct profile *loaded = profile_create();
	AUTO_CLOSE int profile_fd = memfd_create("profile.sonde", MFD_CLOEXEC);
	AUTO(file_unmap) struct mapped_file file = {};
	struct error *warning;

	for (size_t index = 0; index < ARRAY_SIZE(ids); index++)
		profile_add_image(source, (struct profile_image){ .path = "/program",
								  .kind = IMAGE_ELF,
								  .content_id = ids[index] });
	profile_merge(merged, source);
	profile_merge(merged, source);
	assert_ok(profile_file_write(merged, profile_fd));
	assert_ok(file_map(profile_fd, &file));
	assert_ok(profile_file_read(file.bytes, file.size, loaded, &warning));
	assert_ok(warning);
	assert_int_equal(loaded->images.count, 1 + ARRAY_SIZE(ids));
	for (size_t index = 0; index < ARRAY_SIZE(ids); index++)
		assert_memory_equal(&loaded->images.items[1 + index].content_id, &ids[index],
				    sizeof(ids[index]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(content_ids_survive_merge_and_file_round_trip),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
