/* Tests the order of the locator's sources, and the image state that a mismatch leaves. */
#include "image/locator.h"

#include "base/file.h"
#include "image/elf_file.h"
#include "support/test.h"

/* The directory has the recorded program in "good" and "copy", and another build in "bad". */
struct fixture {
	char *directory;
	char *good_path, *copy_path, *bad_path;
	struct build_id build_id;
	struct content_id content_id;
};

static int create_fixture(void **state)
{
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));

	fixture->directory = temp_directory_create();
	fixture->good_path = xasprintf("%s/good/program", fixture->directory);
	fixture->copy_path = xasprintf("%s/copy/program", fixture->directory);
	fixture->bad_path = xasprintf("%s/bad/program", fixture->directory);
	temp_directory_run_command(
		fixture->directory,
		"mkdir good copy bad && echo 'int get(void) { return VALUE; }' > a.c && "
		"cc -shared -nostdlib -DVALUE=1 a.c -o good/program && cp good/program copy && "
		"cc -shared -nostdlib -DVALUE=2 a.c -o bad/program");

	AUTO_CLOSE int program_fd = file_open_regular(HOST_ROOT_FD, fixture->good_path);
	AUTO_ELF Elf *elf = elf_open(program_fd);

	fixture->build_id = elf_read_build_id(elf);
	fixture->content_id = content_id_compute(program_fd);
	*state = fixture;
	return 0;
}

static int destroy_fixture(void **state)
{
	struct fixture *fixture = *state;

	temp_directory_remove(fixture->directory);
	free(fixture->good_path);
	free(fixture->copy_path);
	free(fixture->bad_path);
	free(fixture);
	return 0;
}

static struct file_source make_path_source(const char *path)
{
	return (struct file_source){ .kind = FILE_SOURCE_PATH,
				     .file = { .root_fd = HOST_ROOT_FD, .path = path } };
}

/* Searches two sources for "/program". `expected_path` is the file to be found, or nullptr. */
static void assert_search_result(const struct fixture *fixture, struct file_source first,
				 struct file_source second, enum image_state expected_state,
				 const char *expected_path)
{
	const struct file_source sources[] = { first, second };
	struct image *image = image_create(IMAGE_ELF, "/program");
	struct stat expected_status;

	image->build_id = fixture->build_id;
	image->content_id = fixture->content_id;
	locator_find_file(image, sources, ARRAY_SIZE(sources));
	assert_int_equal(image->state, expected_state);
	if (expected_path) {
		assert_int_equal(stat(expected_path, &expected_status), 0);
		assert_int_equal(image->elf.stat_at_open.st_ino, expected_status.st_ino);
	}
	image_destroy(image);
}

static void first_enabled_matching_source_is_used(void **state)
{
	const struct fixture *fixture = *state;
	struct file_source good = make_path_source(fixture->good_path);
	struct file_source copy = make_path_source(fixture->copy_path);

	assert_search_result(fixture, good, copy, IMAGE_FOUND, fixture->good_path);
	assert_search_result(fixture, make_path_source(fixture->bad_path), copy, IMAGE_FOUND,
			     fixture->copy_path);
	good.is_disabled = true;
	assert_search_result(fixture, good, copy, IMAGE_FOUND, fixture->copy_path);
}

static void mismatch_marks_image_as_changed_unless_ignored(void **state)
{
	const struct fixture *fixture = *state;
	struct file_source bad = make_path_source(fixture->bad_path);
	struct file_source empty = { .kind = FILE_SOURCE_SYSROOT };

	assert_search_result(fixture, bad, empty, IMAGE_CHANGED, nullptr);
	bad.is_mismatch_ignored = true;
	assert_search_result(fixture, bad, empty, IMAGE_MISSING, nullptr);
}

static void source_can_be_skipped_after_a_mismatch(void **state)
{
	const struct fixture *fixture = *state;
	struct file_source good = make_path_source(fixture->good_path);

	good.is_skipped_if_changed = true;
	assert_search_result(fixture, make_path_source(fixture->bad_path), good, IMAGE_CHANGED,
			     nullptr);
}

static void file_written_after_mmap_is_changed(void **state)
{
	const struct fixture *fixture = *state;
	struct file_source good = make_path_source(fixture->good_path);
	struct file_source vdso = { .kind = FILE_SOURCE_VDSO };

	good.file.is_write_time_checked = true;
	good.file.mmap_realtime_ns = NS_PER_S;
	assert_search_result(fixture, good, vdso, IMAGE_CHANGED, nullptr);
	good.file.mmap_realtime_ns = UINT64_MAX;
	assert_search_result(fixture, good, vdso, IMAGE_FOUND, fixture->good_path);
}

static void sysroot_and_search_path_find_copies(void **state)
{
	const struct fixture *fixture = *state;
	AUTO_FREE char *good_root = xasprintf("%s/good", fixture->directory);
	AUTO_FREE char *directories =
		xasprintf("%s/bad,%s/copy", fixture->directory, fixture->directory);
	struct file_source sysroot = { .kind = FILE_SOURCE_SYSROOT, .sysroot = good_root };
	struct file_source search_path = { .kind = FILE_SOURCE_SEARCH_PATH,
					   .search_path = directories };

	assert_search_result(fixture, sysroot, search_path, IMAGE_FOUND, fixture->good_path);
	assert_search_result(fixture, search_path, sysroot, IMAGE_FOUND, fixture->copy_path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(first_enabled_matching_source_is_used),
		cmocka_unit_test(mismatch_marks_image_as_changed_unless_ignored),
		cmocka_unit_test(source_can_be_skipped_after_a_mismatch),
		cmocka_unit_test(file_written_after_mmap_is_changed),
		cmocka_unit_test(sysroot_and_search_path_find_copies),
	};

	return cmocka_run_group_tests(tests, create_fixture, destroy_fixture);
}
