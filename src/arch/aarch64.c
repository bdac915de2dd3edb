/* Describes AArch64. */
#include <elf.h>

#include "arch/arch.h"
#include "base/cursor.h"

enum { FP = 29, LR, SP, PC };

constexpr uint32_t BTI_C = 0xd503245f;
constexpr uint32_t RET = 0xd65f03c0;
constexpr uint32_t MOV_X8_RT_SIGRETURN = 0xd2801168;
constexpr uint32_t SVC = 0xd4000001;

/*
 * Returns the instruction at `index` relative to the current one, or 0 if it is outside `code`.
 * Instructions are always little-endian.
 */
static uint32_t read_instruction(struct code_window code, ptrdiff_t index)
{
	size_t offset = code.offset + 4 * index;

	return offset < code.size && code.size - offset >= 4
		       ? bytes_load_u32(code.bytes + offset, HOST_IS_BIG_ENDIAN)
		       : 0;
}

static bool is_after_call(struct code_window code)
{
	uint32_t previous = read_instruction(code, -1);

	/* Match bl, and blr with or without pointer authentication. */
	return (previous & 0xfc000000) == 0x94000000 || (previous & 0xfeff0000) == 0xd63f0000;
}

static int get_frameless_cfa_offset(struct code_window code, bool is_in_plt)
{
	uint32_t current = read_instruction(code, 0);
	bool saves_frame_record =
		(current & 0xffc07fff) == 0xa9807bfd; /* stp x29, x30, [sp, #-N]! */

	return is_in_plt || current == RET || current == BTI_C || saves_frame_record ? 0 : -1;
}

static bool is_after_clone(struct code_window code)
{
	constexpr uint32_t MOV_X8_CLONE = 0xd2801b88;
	constexpr uint32_t MOV_X8_CLONE3 = 0xd2803668;
	constexpr uint32_t CMP_X0_ZERO = 0xf100001f;
	/* glibc continues with `cmp x0, #0` and `b.eq`. The inline system call of fork() does not.
	 */
	ptrdiff_t compare_index = read_instruction(code, 0) == CMP_X0_ZERO ? 0 : -1;
	uint32_t number_load = read_instruction(code, compare_index - 2);

	return read_instruction(code, compare_index) == CMP_X0_ZERO &&
	       read_instruction(code, compare_index - 1) == SVC &&
	       (number_load == MOV_X8_CLONE || number_load == MOV_X8_CLONE3);
}

static const struct signal_frame_layout *find_signal_frame(struct code_window code)
{
	/* The siginfo, the ucontext up to its sigcontext, and the fault address precede x0. */
	constexpr int16_t X0_OFFSET = 128 + 176 + 8;
	static const struct signal_frame_layout layout = { .pc_offset = X0_OFFSET + 8 * PC,
							   .registers_offset = X0_OFFSET };
	ptrdiff_t start_index = read_instruction(code, 0) == SVC ? -1 : 0;

	if (read_instruction(code, start_index) != MOV_X8_RT_SIGRETURN ||
	    read_instruction(code, start_index + 1) != SVC)
		return nullptr;
	return &layout;
}

static uint64_t find_plt_got_slot(struct code_window code, uint64_t)
{
	size_t start_index = read_instruction(code, 0) == BTI_C ? 1 : 0;
	uint32_t adrp = read_instruction(code, start_index);
	uint32_t ldr = read_instruction(code, start_index + 1);

	/* A stub starts with `adrp x16, PAGE` and `ldr x17, [x16, OFFSET]`. */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;

	uint64_t page_delta = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	page_delta = (page_delta ^ BIT(20)) - BIT(20); /* sign extension */

	uint64_t stub_page = (code.address + 4 * start_index) >> 12;
	uint64_t slot_offset = (ldr >> 10 & 0xfff) * 8;
	return (stub_page + page_delta) * 4096 + slot_offset;
}

static const uint8_t dwarf_to_perf_register[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
						  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
						  22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC };

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.compat = &arch_unknown,
	.instruction_alignment = 4,
	.lowest_address = 4096,
	.address_limit = BIT(52),
	/* The signature extends from the kernel's address size, 36 bits or more, to bit 54. */
	.pointer_signature_mask = BIT(55) - BIT(36),
	.sp_register = SP,
	.fp_register = FP,
	.link_register = LR,
	.syscall_result_register = 0,
	.callee_saved_mask = BIT(LR) - BIT(19),
	.dwarf_to_perf_register = dwarf_to_perf_register,
	.register_count = ARRAY_SIZE(dwarf_to_perf_register),
	.perf_pc_register = PC,
	.sampled_register_mask = BIT(PC + 1) - 1,
	.frame_record = { .return_offset = 8 },
	.is_after_call = is_after_call,
	.get_frameless_cfa_offset = get_frameless_cfa_offset,
	.is_after_clone = is_after_clone,
	.find_signal_frame = find_signal_frame,
	.plt_stub_size = 16,
	.find_plt_got_slot = find_plt_got_slot,
};
