/* Describes s390x. */
#include <elf.h>

#include "arch/arch.h"
#include "base/cursor.h"

constexpr uint8_t F0 = 16;
constexpr uint8_t PC = 33;
/* The area that a caller allocates for its callee to save registers in, and r14's slot in it. */
constexpr int16_t SAVE_AREA_SIZE = 160;
constexpr int16_t SAVED_R14_OFFSET = 112;

static bool is_after_call(struct code_window code)
{
	const uint8_t *end = code.bytes + code.offset;

	/* Match basr, bras and brasl with r14 as the link register. */
	return (code.offset >= 2 && end[-2] == 0x0d && end[-1] >> 4 == 14) ||
	       (code.offset >= 4 && end[-4] == 0xa7 && end[-3] == 0xe5) ||
	       (code.offset >= 6 && end[-6] == 0xc0 && end[-5] == 0xe5);
}

static int get_frameless_cfa_offset(struct code_window code, bool is_in_plt)
{
	/* Match `br %r14`. */
	bool is_return =
		code.size - code.offset >= 2 && !memcmp(code.bytes + code.offset, "\x07\xfe", 2);

	return is_in_plt || is_return ? SAVE_AREA_SIZE : -1;
}

static bool is_after_clone(struct code_window code)
{
	/* svc 120; ltgr %r2,%r2; je */
	static const uint8_t sequence[] = { 0x0a, 0x78, 0xb9, 0x02, 0x00, 0x22, 0xa7, 0x84 };
	static const size_t instruction_offsets[] = { 2, 6 };

	for (size_t i = 0; i < ARRAY_SIZE(instruction_offsets); i++) {
		size_t start = code.offset - instruction_offsets[i];

		if (start < code.size && code.size - start >= sizeof(sequence) &&
		    !memcmp(code.bytes + start, sequence, sizeof(sequence)))
			return true;
	}
	return false;
}

static const struct signal_frame_layout *find_signal_frame(struct code_window code)
{
	constexpr uint8_t SVC = 0x0a;
	constexpr uint8_t SIGRETURN = 119;
	constexpr uint8_t RT_SIGRETURN = 173;
	/*
	 * The PSW follows a sigcontext, or in an rt frame an instruction, a siginfo and the start
	 * of a ucontext.
	 */
	constexpr int16_t PSW_OFFSET = SAVE_AREA_SIZE + 16;
	constexpr int16_t RT_PSW_OFFSET = SAVE_AREA_SIZE + 8 + 128 + 40;
	static const struct signal_frame_layout layout = { .pc_offset = PSW_OFFSET + 8,
							   .registers_offset = PSW_OFFSET + 16 };
	static const struct signal_frame_layout rt_layout = { .pc_offset = RT_PSW_OFFSET + 8,
							      .registers_offset =
								      RT_PSW_OFFSET + 16 };
	const uint8_t *instruction = code.bytes + code.offset;

	if (code.size - code.offset < 2 || instruction[0] != SVC)
		return nullptr;
	if (instruction[1] == SIGRETURN)
		return &layout;
	return instruction[1] == RT_SIGRETURN ? &rt_layout : nullptr;
}

static uint64_t find_plt_got_slot(struct code_window code, uint64_t)
{
	const uint8_t *stub = code.bytes + code.offset;

	if (code.size - code.offset < 6 || stub[0] != 0xc0 || stub[1] != 0x10) /* larl %r1,SLOT */
		return 0;
	return code.address + 2 * (int64_t)(int32_t)bytes_load_u32(stub + 2, !HOST_IS_BIG_ENDIAN);
}

/*
 * Leaf functions save general registers in floating-point ones, which DWARF numbers out of order.
 */
static const uint8_t dwarf_to_perf_register[] = {
	0,	1,	2,	3,	 4,	  5,	   6,	   7,	    8,	     9,	     10,
	11,	12,	13,	14,	 15,	  F0,	   F0 + 2, F0 + 4,  F0 + 6,  F0 + 1, F0 + 3,
	F0 + 5, F0 + 7, F0 + 8, F0 + 10, F0 + 12, F0 + 14, F0 + 9, F0 + 11, F0 + 13, F0 + 15
};

const struct arch arch_s390x = {
	.name = "s390x",
	.elf_machine = EM_S390,
	.word_size = 8,
	.is_big_endian = true,
	.compat = &arch_unknown,
	.instruction_alignment = 2,
	.lowest_address = 4096,
	.address_limit = BIT(53), /* four page table levels; the fifth is opt-in */
	.sp_register = 15,
	.fp_register = 11,
	.link_register = 14,
	.syscall_result_register = 2,
	.callee_saved_mask = BIT(14) - BIT(6),
	.dwarf_to_perf_register = dwarf_to_perf_register,
	.register_count = ARRAY_SIZE(dwarf_to_perf_register),
	.perf_pc_register = PC,
	.sampled_register_mask = BIT(PC + 1) - 1,
	.cfa_to_sp_offset = -SAVE_AREA_SIZE,
	.frame_record = { .is_back_chain = true, .return_offset = SAVED_R14_OFFSET },
	.is_after_call = is_after_call,
	.get_frameless_cfa_offset = get_frameless_cfa_offset,
	.is_after_clone = is_after_clone,
	.find_signal_frame = find_signal_frame,
	.plt_stub_size = 32,
	.find_plt_got_slot = find_plt_got_slot,
};
