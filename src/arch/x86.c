/* Describes x86-64 and i386, which share instruction encodings and perf's register numbers. */
#include <elf.h>

#include "arch/arch.h"
#include "base/cursor.h"

enum { AX, BX, CX, DX, SI, DI, BP, SP, IP, R8 = 16, R9, R10, R11, R12, R13, R14, R15 };

/* Tests for the bytes of `literal` at `offset` from the current instruction. */
#define MATCHES_AT(code, offset, literal) matches_bytes(code, offset, literal, sizeof(literal) - 1)

static bool matches_bytes(struct code_window code, ptrdiff_t offset, const char *bytes, size_t size)
{
	size_t start = code.offset + offset;

	return start < code.size && size <= code.size - start &&
	       !memcmp(code.bytes + start, bytes, size);
}

/*
 * Returns the length of `call *OPERAND` from the two bytes after opcode 0xff, or 0 if they encode
 * another instruction.
 */
static size_t get_indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6;
	unsigned base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;
	bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;

	if ((modrm >> 3 & 7) != 2)
		return 0;

	size_t length = has_sib ? 3 : 2;
	if (mode == 1)
		return length + sizeof(int8_t);
	return mode == 2 || is_absolute ? length + sizeof(int32_t) : length;
}

static bool is_after_call(struct code_window code)
{
	for (size_t length = 2; length <= MIN(code.offset, 7); length++) {
		const uint8_t *call = code.bytes + code.offset - length;

		if (call[0] == 0xff &&
		    get_indirect_call_length(call[1], call[MIN(2, length - 1)]) == length)
			return true;
	}
	return MATCHES_AT(code, -5, "\xe8");
}

static int64_t get_call_displacement(struct code_window code)
{
	return MATCHES_AT(code, -5, "\xe8")
		       ? (int32_t)bytes_load_u32(code.bytes + code.offset - 4, HOST_IS_BIG_ENDIAN)
		       : 0;
}

/* Returns the words on the stack, including the return address, in a lazy-binding PLT stub. */
static int count_plt_stack_words(struct code_window code)
{
	if (MATCHES_AT(code, -6, "\xff\x35") || MATCHES_AT(code, -6, "\xff\xb3"))
		return 3; /* PLT0 has pushed the link map */
	if (MATCHES_AT(code, 0, "\xff\x35") || MATCHES_AT(code, 0, "\xff\xb3") ||
	    (MATCHES_AT(code, -5, "\x68") &&
	     (MATCHES_AT(code, 0, "\xe9") || MATCHES_AT(code, 0, "\xf2\xe9"))))
		return 2; /* the stub has pushed its relocation index */
	return 1;
}

/* The instructions of a clone wrapper from the system call on. A '?' matches any byte. */
struct clone_sequence {
	const char *bytes;
	/* The offset of the first instruction that is correctly described by unwind tables. */
	size_t end_offset;
};

static bool matches_pattern(struct code_window code, size_t start, const char *pattern)
{
	for (size_t i = 0; pattern[i]; i++)
		if (start + i >= code.size ||
		    (pattern[i] != '?' && code.bytes[start + i] != (uint8_t)pattern[i]))
			return false;
	return true;
}

static bool is_in_clone_sequence(struct code_window code, struct clone_sequence sequence)
{
	constexpr size_t SYSCALL_SIZE = 2;

	for (size_t offset = SYSCALL_SIZE; offset < sequence.end_offset && offset <= code.offset;
	     offset++)
		if (matches_pattern(code, code.offset - offset, sequence.bytes))
			return true;
	return false;
}

static bool is_after_clone_64(struct code_window code)
{
	/* syscall; test %rax,%rax; jl; je; ret; xor %ebp,%ebp */
	static const struct clone_sequence glibc = {
		"\x0f\x05\x48\x85\xc0\x7c?\x74\x01\xc3\x31\xed", 9
	};

	return is_in_clone_sequence(code, glibc);
}

static bool is_after_clone_32(struct code_window code)
{
	/* int $0x80; pop %edi; pop %esi; pop %ebx; test %eax,%eax; jl; je; ret */
	static const struct clone_sequence clone = {
		"\xcd\x80\x5f\x5e\x5b\x85\xc0\x0f\x8c????\x74\x01\xc3", 15
	};
	/* int $0x80; test %eax,%eax; je; pop %esi; pop %ebx; jl */
	static const struct clone_sequence clone3 = { "\xcd\x80\x85\xc0\x74?\x5e\x5b\x0f\x8c", 6 };

	return is_in_clone_sequence(code, clone) || is_in_clone_sequence(code, clone3);
}

/* Returns the words on the stack at a prologue or return instruction, and 0 at any other. */
static int count_frameless_stack_words(struct code_window code, bool is_in_plt)
{
	if (is_in_plt)
		return count_plt_stack_words(code);
	/* endbr; push %bp, as the start of a prologue; ret */
	if (MATCHES_AT(code, 0, "\xf3\x0f\x1e") || MATCHES_AT(code, 0, "\x55\x48\x89\xe5") ||
	    MATCHES_AT(code, 0, "\x55\x89\xe5") || MATCHES_AT(code, 0, "\xc3") ||
	    MATCHES_AT(code, 0, "\xc2"))
		return 1;
	/* mov %sp,%bp */
	if (MATCHES_AT(code, -1, "\x55\x48\x89\xe5") || MATCHES_AT(code, -1, "\x55\x89\xe5"))
		return 2;
	/* glibc ends the unwind table before the syscall, because the child has another stack. */
	return is_after_clone_64(code) ? 1 : 0;
}

static int get_frameless_cfa_offset_64(struct code_window code, bool is_in_plt)
{
	return 8 * count_frameless_stack_words(code, is_in_plt) ?: -1;
}

static int get_frameless_cfa_offset_32(struct code_window code, bool is_in_plt)
{
	return 4 * count_frameless_stack_words(code, is_in_plt) ?: -1;
}

/*
 * Advances `code` past the jump of a PLT stub and the instructions that linkers emit before it.
 * Returns the ModRM byte of the jump, or 0 if there is none.
 */
static uint8_t read_plt_jump(struct code_window *code, int32_t *operand)
{
	if (MATCHES_AT(*code, 0, "\xf3\x0f\x1e")) /* endbr */
		code->offset += 4;
	if (MATCHES_AT(*code, 0, "\x41\xbb")) /* mold's mov $INDEX,%r11d */
		code->offset += 6;
	else if (MATCHES_AT(*code, 0, "\xb9")) /* mold's mov $INDEX,%ecx */
		code->offset += 5;
	if (MATCHES_AT(*code, 0, "\xf2")) /* bnd */
		code->offset++;
	if (!MATCHES_AT(*code, 0, "\xff") || code->size - code->offset < 6)
		return 0;
	*operand = bytes_load_u32(code->bytes + code->offset + 2, HOST_IS_BIG_ENDIAN);
	code->offset += 6;
	return code->bytes[code->offset - 5];
}

static uint64_t find_plt_got_slot_64(struct code_window code, uint64_t)
{
	uint64_t base = code.address - code.offset;
	int32_t operand;

	return read_plt_jump(&code, &operand) == 0x25 ? base + code.offset + operand : 0;
}

static uint64_t find_plt_got_slot_32(struct code_window code, uint64_t got_address)
{
	int32_t operand;

	switch (read_plt_jump(&code, &operand)) {
	case 0x25:
		return (uint32_t)operand;
	case 0xa3: /* relative to %ebx */
		return (uint32_t)(got_address + operand);
	default:
		return 0;
	}
}

static const uint8_t dwarf_to_perf_register_64[] = { AX, DX,  CX,  BX,	SI,  DI,  BP,  SP, R8,
						     R9, R10, R11, R12, R13, R14, R15, IP };
static const uint8_t dwarf_to_perf_register_32[] = { AX, CX, DX, BX, SP, BP, SI, DI, IP };

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.compat = &arch_i386,
	.instruction_alignment = 1,
	.lowest_address = 4096,
	.address_limit = BIT(56), /* with five-level paging */
	.sp_register = 7,
	.fp_register = 6,
	.link_register = NO_REGISTER,
	.syscall_result_register = 0,
	.callee_saved_mask = BIT(3) | BIT(6) | BIT(12) | BIT(13) | BIT(14) | BIT(15),
	.dwarf_to_perf_register = dwarf_to_perf_register_64,
	.register_count = ARRAY_SIZE(dwarf_to_perf_register_64),
	.perf_pc_register = IP,
	.sampled_register_mask = 0xff01ff,
	.frame_record = { .return_offset = 8, .caller_sp_offset = 16 },
	.is_after_call = is_after_call,
	.get_call_displacement = get_call_displacement,
	.get_frameless_cfa_offset = get_frameless_cfa_offset_64,
	.is_after_clone = is_after_clone_64,
	.plt_stub_size = 16,
	.find_plt_got_slot = find_plt_got_slot_64,
};

const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.word_size = 4,
	.instruction_alignment = 1,
	.lowest_address = 4096,
	.address_limit = 0xffffe000,
	.sp_register = 4,
	.fp_register = 5,
	.link_register = NO_REGISTER,
	.syscall_result_register = 0,
	.callee_saved_mask = BIT(3) | BIT(5) | BIT(6) | BIT(7),
	.dwarf_to_perf_register = dwarf_to_perf_register_32,
	.register_count = ARRAY_SIZE(dwarf_to_perf_register_32),
	.perf_pc_register = IP,
	.sampled_register_mask = 0x1ff,
	.frame_record = { .return_offset = 4, .caller_sp_offset = 8 },
	.is_after_call = is_after_call,
	.get_call_displacement = get_call_displacement,
	.get_frameless_cfa_offset = get_frameless_cfa_offset_32,
	.is_after_clone = is_after_clone_32,
	.plt_stub_size = 16,
	.find_plt_got_slot = find_plt_got_slot_32,
};
