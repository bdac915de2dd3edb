/* Tests the names of the PLT stubs that each linker generates. */
#include "unit/symbolize/elf_fixture.h"

/* Asserts that stub `name` exists, and that all other PLT code is a stub or has no name. */
static void assert_stub(const struct resolver_fixture *fixture, const char *name,
			const char *command)
{
	AUTO_ELF Elf *elf = elf_open(fixture->image->fd);
	size_t size = 0;

	elf_foreach_section(section, elf) {
		GElf_Shdr header;

		if (!elf_section_is_plt(elf_get_section_name(elf, section, &header)))
			continue;
		for (uint64_t i = 0; i < header.sh_size; i++) {
			struct symbol_info info =
				resolver_fixture_look_up(fixture, header.sh_offset + i);

			assert_true(info.status == SYMBOL_STATUS_STRIPPED ||
				    strstr(symbol_info_get_outermost_name(info), "@plt"));
			if (strcmp(symbol_info_get_outermost_name(info), name) == 0)
				size++;
		}
	}
	if (!size || size > 32)
		fail_msg("stub %s has %zu bytes, expected 1 to 32; built with: %s", name, size,
			 command);
}

static void stub_has_the_name_of_its_target_with_each_linker(void **state)
{
	static const char *const options[] = {
		"",
		"-no-pie -Wl,-z,now",
		"-fcf-protection -Wl,-z,ibtplt",
		"-static",
		"-m32",
		"-m32 -static",
		"-fuse-ld=gold",
		"-fuse-ld=lld",
		"-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
		"-fuse-ld=lld -m32",
		"-fuse-ld=mold",
		"-fuse-ld=mold -Wl,-z,now",
		"-fuse-ld=mold -m32",
	};

	resolver_fixture_append_to_file(
		*state, "a.c",
		"#include <unistd.h>\n"
		"static int one(void) { return 1; }\n"
		"static void *pick(void) { return one; }\n"
		"int chosen(void) __attribute__((ifunc(\"pick\")));\n"
		"int main(void) { return getpid() + chosen() + getppid(); }\n");
	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		AUTO_FREE char *command = xasprintf("cc %s a.c -o prog", options[i]);

		if (!try_build_program(*state, command, RESOLVE_SYMBOLS))
			continue;
		if (!strstr(options[i], "-static"))
			assert_stub(*state, "getppid@plt", command);
		assert_stub(*state, "chosen@plt", command);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RESOLVER_TEST(stub_has_the_name_of_its_target_with_each_linker),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
