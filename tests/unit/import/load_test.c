/* Tests format detection and merging of input files. */
#include "import/load.h"

#include "profile/validate.h"
#include "support/test.h"

static struct error *load_path(const char *path, struct profile *profile)
{
	AUTO_STRING_VEC string_vec files = {};

	load_expand_path(&files, path);
	return load_profiles(&files, &(struct import_options){}, (struct load_observer){}, profile);
}

TEST(directory_merges_only_its_sonde_files_whatever_their_format)
{
	char *directory = temp_directory_create();
	AUTO_PROFILE struct profile *profile = profile_create();

	temp_directory_run_command(directory,
				   "echo 'main;f 2' >a.sonde; echo 'main;g 7' >ignored.txt");
	temp_directory_run_command(directory,
				   "echo 'dd 12 6.5: 250 cycles: abc add (/bin/dd)' >b.sonde");
	assert_ok(load_path(directory, profile));
	assert_ok(profile_validate(profile));
	assert_int_equal(profile->samples.row_count, 2);
	assert_int_equal(profile->events.count, 2);
	assert_string_equal(profile->events.items[0].name, "samples");
	assert_string_equal(profile->events.items[1].name, "cycles");
	temp_directory_remove(directory);
}

TEST(unusable_input_gives_error_with_file_name_and_cause)
{
	char *directory = temp_directory_create();
	AUTO_PROFILE struct profile *profile = profile_create();

	assert_error(load_path(directory, profile), "contains no .sonde files");
	temp_directory_run_command(directory, "touch a.sonde");
	assert_error(load_path(directory, profile), "a.sonde: the file is empty");
	temp_directory_run_command(directory, "echo 'Dear reader,' >a.sonde");
	assert_error(load_path(directory, profile), "a.sonde: not a profile");
	temp_directory_remove(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(directory_merges_only_its_sonde_files_whatever_their_format),
		cmocka_unit_test(unusable_input_gives_error_with_file_name_and_cause),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
