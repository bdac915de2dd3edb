/* The s390x definitions of the BPF sampler, which bpf/arch.h describes. */
#pragma once

#include <linux/types.h>

constexpr int PT_REGS_WORD_COUNT = 19;
constexpr int PT_REGS_PC_INDEX = 2;
constexpr int PT_REGS_SP_INDEX = 18;
constexpr int PT_REGS_PSW_MASK_INDEX = 1;
constexpr __u32 STACK_RED_ZONE_SIZE = 0;

#ifdef __bpf__

constexpr int UCONTEXT_STACK_TO_SP_OFFSET = 160;

struct thread_struct {
	unsigned acrs[16];
} __attribute__((preserve_access_index));

/* Access registers 0 and 1 hold the high and the low half of the thread pointer. */
#define READ_THREAD_POINTER(task) ((__u64)(task)->thread.acrs[0] << 32 | (task)->thread.acrs[1])

static inline bool pt_regs_is_user_mode(const __u64 *registers)
{
	constexpr __u64 PSW_PROBLEM_STATE_FLAG = 1ULL << 48;

	return registers[PT_REGS_PSW_MASK_INDEX] & PSW_PROBLEM_STATE_FLAG;
}

/* s390x does not reorder stores, so a compiler barrier suffices. */
static inline void store_release(__u64 *address, __u64 value)
{
	__asm__ volatile("" ::: "memory");
	*(volatile __u64 *)address = value;
}

#else

/* The registers are r0 to r15 and the PSW address. */
constexpr __u64 PT_REGS_PERF_MASK = 0xffff | 1ULL << 33;
constexpr __u8 PT_REGS_INDEXES[] = { 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 2 };

static inline bool pt_regs_is_32_bit(const __u64 *registers)
{
	constexpr __u64 PSW_EXTENDED_ADDRESSING_FLAG = 1ULL << 32;

	return !(registers[PT_REGS_PSW_MASK_INDEX] & PSW_EXTENDED_ADDRESSING_FLAG);
}

#endif
