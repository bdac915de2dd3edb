/* Tests which changes to an ELF file change its content id. */
#include "image/content_hash.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/string.h"
#include "support/test.h"

/* Shell functions. `compile` writes the file "program", and `split` moves its symbols out. */
#define SHELL_FUNCTIONS                                                                       \
	"compile() { echo 'int NAME(void) { return VALUE; }' > source.c && "                  \
	"cc -g -shared -nostdlib -fvisibility=hidden -Wl,--build-id=none -DNAME=${1:-first} " \
	"-DVALUE=${2:-1} $3 source.c -o program; }; "                                         \
	"split() { objcopy --only-keep-debug program program.debug && "                       \
	"objcopy --strip-all --add-gnu-debuglink=program.debug program; }; "

static int create_directory(void **state)
{
	*state = temp_directory_create();
	return 0;
}

static int remove_directory(void **state)
{
	temp_directory_remove(*state);
	return 0;
}

static int open_file(const char *directory, const char *name, int flags)
{
	AUTO_FREE char *path = xasprintf("%s/%s", directory, name);
	int file_fd = open(path, flags | O_CLOEXEC, 0600);

	assert_true(file_fd >= 0);
	return file_fd;
}

static struct content_id compute_id_after(const char *directory, const char *command)
{
	temp_directory_run_command(directory, "true; %s%s", SHELL_FUNCTIONS, command);

	AUTO_CLOSE int program_fd = open_file(directory, "program", O_RDONLY);

	return content_id_compute(program_fd);
}

static void only_the_recorded_build_matches(void **state)
{
	static const struct {
		const char *recorded_command, *candidate_command;
		bool is_match_expected;
	} cases[] = {
		{ "compile", "compile", true },
		{ "compile", "strip program", true },
		{ "compile", "strip --strip-debug program", true },
		{ "compile", "split", true },
		{ "compile && strip program", "compile", true },
		{ "compile && split", "compile && strip program", true },
		{ "compile", "compile first 2", false },
		{ "compile && strip program", "compile first 2 && strip program", false },
		{ "compile first 1 -g0", "compile other 1 -g0", false },
		{ "compile", "compile first 1 -gdwarf-4", false },
		{ "compile && split", "compile other && split", false },
		{ "compile && split", "compile other", false },
		{ "compile", "objcopy --only-keep-debug program", false },
		{ "compile", "truncate --size 1000 program", false },
		{ "compile", "echo text > program", false },
	};

	for (size_t index = 0; index < ARRAY_SIZE(cases); index++) {
		struct content_id recorded =
			compute_id_after(*state, cases[index].recorded_command);
		struct content_id candidate =
			compute_id_after(*state, cases[index].candidate_command);

		assert_true(content_id_is_known(&recorded));
		if (content_id_matches(&recorded, &candidate) != cases[index].is_match_expected)
			fail_msg("recorded '%s', candidate '%s': expected match = %d",
				 cases[index].recorded_command, cases[index].candidate_command,
				 cases[index].is_match_expected);
	}
}

constexpr off_t SEGMENT_OFFSET = 4096;

/* Returns a sparse ELF file with one segment. */
static int create_sparse_elf(const char *directory, uint64_t size_bytes, uint32_t segment_flags)
{
	const struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
	} headers = {
		.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
				       HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT },
			  .e_version = EV_CURRENT,
			  .e_phoff = sizeof(Elf64_Ehdr),
			  .e_phentsize = sizeof(Elf64_Phdr),
			  .e_phnum = 1 },
		.segment = { .p_type = PT_LOAD,
			     .p_flags = segment_flags,
			     .p_offset = SEGMENT_OFFSET,
			     .p_filesz = size_bytes },
	};
	int elf_fd = open_file(directory, "sparse", O_RDWR | O_CREAT | O_TRUNC);

	assert_ok(file_write_all(elf_fd, &headers, sizeof(headers)));
	assert_int_equal(ftruncate(elf_fd, SEGMENT_OFFSET + size_bytes), 0);
	return elf_fd;
}

static bool does_write_change_id(int elf_fd, uint64_t offset_in_segment)
{
	struct content_id before = content_id_compute(elf_fd);

	assert_true(content_id_is_known(&before));
	assert_int_equal(pwrite(elf_fd, "x", 1, SEGMENT_OFFSET + offset_in_segment), 1);

	struct content_id after = content_id_compute(elf_fd);

	return !content_id_matches(&before, &after);
}

static void every_byte_of_a_large_segment_is_hashed(void **state)
{
	AUTO_CLOSE int elf_fd = create_sparse_elf(*state, 20 * MIB + 1, PF_R);

	assert_true(does_write_change_id(elf_fd, 0));
	assert_true(does_write_change_id(elf_fd, 100 * KIB));
	assert_true(does_write_change_id(elf_fd, 20 * MIB));
}

static void oversized_file_has_no_id(void **state)
{
	AUTO_CLOSE int elf_fd = create_sparse_elf(*state, 5 * GIB, PF_X);
	struct content_id id = content_id_compute(elf_fd);

	assert_false(content_id_is_known(&id));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_recorded_build_matches),
		cmocka_unit_test(every_byte_of_a_large_segment_is_hashed),
		cmocka_unit_test(oversized_file_has_no_id),
	};

	return cmocka_run_group_tests(tests, create_directory, remove_directory);
}
