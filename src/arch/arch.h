/*
 * Describes each processor architecture as data. The recording selects the architecture, not the
 * host. To add one, define a `struct arch` in a new file and list it in arch.c.
 */
#pragma once

#include "base/util.h"

constexpr uint8_t NO_REGISTER = 0xff;

/* A range of machine code in which the current instruction starts at `bytes + offset`. */
struct code_window {
	const uint8_t *bytes;
	size_t size, offset;
	uint64_t address; /* the link-time address of the current instruction */
};

/* The layout of the frame record, which links a frame to its caller's without unwind tables. */
struct frame_record_layout {
	/* Whether the record is a back chain at sp. Otherwise the frame pointer points to it. */
	bool is_back_chain;
	/* The offset of the return address from the record, or from the target of a back chain. */
	int16_t return_offset;
	/*
	 * The offset of the caller's sp from the record, or 0 if the record does not determine it.
	 */
	int16_t caller_sp_offset;
};

/* The offsets, from the signal trampoline's sp, at which the kernel saves the interrupted state. */
struct signal_frame_layout {
	int16_t pc_offset;
	/* The general-purpose registers are in DWARF order, and sp is the last. */
	int16_t registers_offset;
};

struct arch {
	const char *name;     /* as reported by uname() */
	uint16_t elf_machine; /* EM_* */
	uint8_t word_size;
	bool is_big_endian;
	/* The architecture of 32-bit processes on this kernel, or nullptr. */
	const struct arch *compat;

	/* User code is aligned to `instruction_alignment` in [lowest_address, address_limit). */
	uint8_t instruction_alignment;
	uint64_t lowest_address, address_limit;
	/* The bits of a return address that hold a signature with the smallest address size. */
	uint64_t pointer_signature_mask;

	/* DWARF register numbers. */
	uint8_t sp_register, fp_register;
	/* The register that holds a leaf function's return address, or NO_REGISTER. */
	uint8_t link_register;
	uint8_t syscall_result_register;
	uint64_t callee_saved_mask; /* indexed by DWARF register number */
	/* Maps each DWARF number below `register_count` to its bit in perf's register mask. */
	const uint8_t *dwarf_to_perf_register;
	uint8_t register_count;
	uint8_t perf_pc_register;
	uint64_t sampled_register_mask; /* sample_regs_user of a live recording */

	int16_t cfa_to_sp_offset; /* the caller's sp minus the canonical frame address */
	struct frame_record_layout frame_record;

	/*
	 * Returns whether a call instruction ends at the current one. If the member is nullptr, any
	 * instruction may follow a call.
	 */
	bool (*is_after_call)(struct code_window code);
	/*
	 * Returns the distance from the current instruction to the target of the preceding direct
	 * call, or 0 if there is no such call. The member may be nullptr.
	 */
	int64_t (*get_call_displacement)(struct code_window code);
	/*
	 * Returns the canonical frame address minus sp if the current instruction shows that its
	 * function has no frame at that point, and -1 otherwise. It is called for a thread that
	 * stopped in code without unwind tables.
	 */
	int (*get_frameless_cfa_offset)(struct code_window code, bool is_in_plt);
	/*
	 * Returns whether the current instruction follows the system call of libc's clone() or
	 * clone3(), and precedes the branch that separates the child from the parent.
	 */
	bool (*is_after_clone)(struct code_window code);
	/*
	 * Returns the layout of the signal frame if the current instruction is in a signal
	 * trampoline, else nullptr. The member is nullptr where trampolines have unwind tables.
	 */
	const struct signal_frame_layout *(*find_signal_frame)(struct code_window code);

	/* The size of a PLT stub in a section that has no sh_entsize. */
	uint8_t plt_stub_size;
	/*
	 * Returns the address of the GOT slot through which the PLT stub at the current instruction
	 * jumps, or 0 if there is no such stub. `got_address` is DT_PLTGOT.
	 */
	uint64_t (*find_plt_got_slot)(struct code_window code, uint64_t got_address);
};

extern const struct arch arch_x86_64, arch_i386, arch_aarch64, arch_s390x;
/* Any other architecture. Its callchains are read and symbolized, but no stack is unwound. */
extern const struct arch arch_unknown;

/* The lookups return &arch_unknown if there is no match. */
const struct arch *arch_find_by_name(const char *name);
const struct arch *arch_find_by_elf_machine(unsigned machine, unsigned word_size);
/* Infers the architecture from the `mask` of sampled user registers. */
const struct arch *arch_find_by_register_mask(uint64_t mask, bool is_big_endian);
const struct arch *arch_get_host(void);

static inline bool arch_is_user_code_address(const struct arch *arch, uint64_t address)
{
	return address >= arch->lowest_address && address < arch->address_limit &&
	       !(address & (arch->instruction_alignment - 1));
}

/* Kernel code may be at any aligned address outside the first and the last page. */
static inline bool arch_is_kernel_code_address(const struct arch *arch, uint64_t address)
{
	return address >= arch->lowest_address && address <= -arch->lowest_address &&
	       !(address & (arch->instruction_alignment - 1));
}
