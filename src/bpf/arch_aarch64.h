/* The AArch64 definitions of the BPF sampler, which bpf/arch.h describes. */
#pragma once

#include <linux/types.h>

constexpr int PT_REGS_WORD_COUNT = 34;
constexpr int PT_REGS_PC_INDEX = 32;
constexpr int PT_REGS_SP_INDEX = 31;
constexpr int PT_REGS_PSTATE_INDEX = 33;
constexpr __u32 STACK_RED_ZONE_SIZE = 0;

#ifdef __bpf__

constexpr int UCONTEXT_STACK_TO_SP_OFFSET = 416;

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
} __attribute__((preserve_access_index));

#define READ_THREAD_POINTER(task) ((task)->thread.uw.tp_value)

static inline bool pt_regs_is_user_mode(const __u64 *registers)
{
	constexpr __u64 PSTATE_MODE_MASK = 0xf;

	return !(registers[PT_REGS_PSTATE_INDEX] & PSTATE_MODE_MASK);
}

/* AArch64 reorders stores. A BPF atomic exchange is fully ordered. */
static inline void store_release(__u64 *address, __u64 value)
{
	__sync_lock_test_and_set(address, value);
}

#else

/* The registers are x0 to x30, sp and pc. */
constexpr __u64 PT_REGS_PERF_MASK = (1ULL << 33) - 1;
constexpr __u8 PT_REGS_INDEXES[] = { 0,	 1,  2,	 3,  4,	 5,  6,	 7,  8,	 9,  10,
				     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				     22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };

static inline bool pt_regs_is_32_bit(const __u64 *registers)
{
	constexpr __u64 PSTATE_AARCH32_FLAG = 0x10;

	return registers[PT_REGS_PSTATE_INDEX] & PSTATE_AARCH32_FLAG;
}

#endif
