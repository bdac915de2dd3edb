/* Tests the text, size and target of instructions of each architecture. */
#include "image/disassembler.h"

#include "support/test.h"

constexpr uint64_t ADDRESS = 0x1000;

TEST(instructions_of_each_architecture_are_decoded)
{
	static const struct {
		const struct arch *arch;
		const char *bytes;
		size_t size;
		const char *expected_text;
		uint64_t expected_target;
	} cases[] = {
		{ &arch_x86_64, "\xe8\x0b\0\0\0", 5, "callq   0x1010", 0x1010 },
		{ &arch_x86_64, "\xc5\xfb\x93\xc0", 4, "kmovd   %k0, %eax", 0 },
		{ &arch_x86_64, "\x62\xf3\x7d\x20\x3f\x07\0", 7, "vpcmpeqb (%rdi), %ymm16, %k0",
		  0 },
		{ &arch_x86_64, "\xe8", 1, "(bad)", 0 },
		{ &arch_i386, "\x40", 1, "incl    %eax", 0 },
		{ &arch_aarch64, "\x04\0\0\x94", 4, "bl      0x1010", 0x1010 },
		{ &arch_aarch64, "\xe0\xe3\x18\x25", 4, "ptrue   p0.b", 0 },
		{ &arch_s390x, "\xc0\xe5\0\0\0\x08", 6, "brasl   %r14, 0x1010", 0x1010 },
		{ &arch_s390x, "\xe7\0\x20\0\0\x06", 6, "vl      %v0, 0(%r2)", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct code_window code = {
			.bytes = (const uint8_t *)cases[i].bytes,
			.size = cases[i].size,
			.address = ADDRESS,
		};
		struct disassembler *disassembler;

		assert_ok(disassembler_create(cases[i].arch, &disassembler));

		struct instruction instruction =
			disassembler_decode_instruction(disassembler, code);
		assert_string_equal(instruction.text, cases[i].expected_text);
		assert_int_equal(instruction.size, cases[i].size);
		assert_int_equal(instruction.target, cases[i].expected_target);
		disassembler_destroy(disassembler);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_of_each_architecture_are_decoded),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
