/* Tests the bounds and aliases of symbols, and the detection of a modified file. */
#include "unit/symbolize/elf_fixture.h"

/* The comments give offsets in .text. */
static const char layout_source[] =
	".macro function name, size\n"
	"	.type \\name, %function; .size \\name, \\size; \\name:\n"
	".endm\n"
	".text; .weak weak_alias; .globl __alias, ali, alias, unsized, label\n"
	"function weak_alias, 16; function local_alias, 16; function __alias, 16\n"
	"function ali, 16; function alias, 16; unsized: .skip 32\n"
	"function outer, 48; .skip 16; function inner, 8; .skip 8; within: .skip 40\n" /* 32 */
	"label: .cfi_startproc; .skip 8; .cfi_endproc; .skip 8\n"		       /* 96 */
	".cfi_startproc; .skip 16; .cfi_endproc; .skip 16\n";			       /* 112 */

static uint64_t get_text_offset(const struct resolver_fixture *fixture)
{
	AUTO_ELF Elf *elf = elf_open(fixture->image->fd);
	GElf_Shdr header;

	assert_non_null(elf_find_section(elf, ".text", &header));
	return header.sh_offset;
}

static void assert_function(const struct resolver_fixture *fixture, uint64_t offset,
			    const char *expected_name, uint64_t expected_start,
			    uint64_t expected_size)
{
	struct symbol_info info =
		resolver_fixture_look_up(fixture, get_text_offset(fixture) + offset);

	assert_string_equal(symbol_info_get_outermost_name(info), expected_name);
	assert_int_equal(info.status,
			 *expected_name ? SYMBOL_STATUS_NAMED : SYMBOL_STATUS_STRIPPED);
	assert_int_equal(info.start - get_text_offset(fixture), expected_start);
	assert_int_equal(info.size, expected_size);
}

static void assert_no_function(const struct resolver_fixture *fixture, uint64_t offset)
{
	assert_int_equal(
		resolver_fixture_look_up(fixture, get_text_offset(fixture) + offset).status,
		SYMBOL_STATUS_NO_FUNCTION);
}

static void build_layout(struct resolver_fixture *fixture, const char *postprocess_command)
{
	AUTO_FREE char *command =
		xasprintf("cc -shared -nostdlib a.s -o prog && %s", postprocess_command);

	resolver_fixture_append_to_file(fixture, "a.s", layout_source);
	build_program(fixture, command, RESOLVE_LINES);
}

static void symbol_covers_only_its_own_range(void **state)
{
	build_layout(*state, "true");
	assert_function(*state, 15, "alias", 0, 16);
	assert_no_function(*state, 16);
	assert_function(*state, 48, "inner", 48, 8);
	assert_function(*state, 79, "outer", 32, 48);
	assert_no_function(*state, 80);
	assert_function(*state, 111, "label", 96, 16);
	assert_function(*state, 113, "", 112, 16);
	assert_no_function(*state, 128);
}

static void label_in_stripped_file_ends_with_its_fde(void **state)
{
	build_layout(*state, "strip prog");
	assert_no_function(*state, 32);
	assert_function(*state, 103, "label", 96, 8);
	assert_no_function(*state, 104);
	assert_function(*state, 127, "", 112, 16);
}

static void mini_debug_info_extends_dynamic_symbols(void **state)
{
	build_layout(*state, "objcopy --only-keep-debug prog mini && strip -K outer mini && "
			     "xz mini && objcopy -S --add-section .gnu_debugdata=mini.xz prog");
	assert_function(*state, 0, "alias", 0, 16);
	assert_function(*state, 48, "outer", 32, 48);
}

static void rewritten_file_is_reported_as_changed_after_refresh(void **state)
{
	struct resolver_fixture *fixture = *state;

	build_layout(fixture, "true");
	uint64_t offset = get_text_offset(fixture);
	resolver_fixture_look_up(fixture, offset);
	temp_directory_run_command(fixture->directory,
				   "sed s/alias/OTHER/g prog >new && cat new new >prog");
	assert_string_equal(
		symbol_info_get_outermost_name(resolver_fixture_look_up(fixture, offset)), "alias");
	resolver_refresh(fixture->resolver);
	assert_int_equal(resolver_fixture_look_up(fixture, offset).status,
			 SYMBOL_STATUS_BINARY_CHANGED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RESOLVER_TEST(symbol_covers_only_its_own_range),
		RESOLVER_TEST(label_in_stripped_file_ends_with_its_fde),
		RESOLVER_TEST(mini_debug_info_extends_dynamic_symbols),
		RESOLVER_TEST(rewritten_file_is_reported_as_changed_after_refresh),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
