/* The x86-64 definitions of the BPF sampler, which bpf/arch.h describes. */
#pragma once

#include <linux/types.h>

constexpr int PT_REGS_WORD_COUNT = 21;
constexpr int PT_REGS_PC_INDEX = 16;
constexpr int PT_REGS_SP_INDEX = 19;
constexpr int PT_REGS_CS_INDEX = 17;
constexpr __u32 STACK_RED_ZONE_SIZE = 128;

#ifdef __bpf__

constexpr int UCONTEXT_STACK_TO_SP_OFFSET = 144;

struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

#define READ_THREAD_POINTER(task) ((task)->thread.fsbase)

static inline bool pt_regs_is_user_mode(const __u64 *registers)
{
	constexpr __u64 PRIVILEGE_LEVEL_MASK = 3;

	return registers[PT_REGS_CS_INDEX] & PRIVILEGE_LEVEL_MASK;
}

/* x86-64 does not reorder stores, so a compiler barrier suffices. */
static inline void store_release(__u64 *address, __u64 value)
{
	__asm__ volatile("" ::: "memory");
	*(volatile __u64 *)address = value;
}

#else

/* The registers are ax, bx, cx, dx, si, di, bp, sp, ip and r8 to r15. */
constexpr __u64 PT_REGS_PERF_MASK = 0xff01ff;
constexpr __u8 PT_REGS_INDEXES[] = { 10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0 };

static inline bool pt_regs_is_32_bit(const __u64 *registers)
{
	constexpr __u16 USER32_CS = 0x23;

	return (__u16)registers[PT_REGS_CS_INDEX] == USER32_CS;
}

#endif
