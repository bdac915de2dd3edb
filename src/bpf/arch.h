/*
 * Selects the BPF sampler's header for the target architecture. To port the sampler, write one
 * header with these definitions and add it below.
 *
 * For both sides:
 *   PT_REGS_WORD_COUNT     The size of bpf_user_pt_regs_t, a prefix of struct pt_regs, in words.
 *   PT_REGS_PC_INDEX, PT_REGS_SP_INDEX   The word indexes of the program counter and stack pointer.
 *   STACK_RED_ZONE_SIZE    The bytes below the stack pointer that a leaf function may use.
 *
 * For the BPF program:
 *   UCONTEXT_STACK_TO_SP_OFFSET   The bytes from uc_stack to the saved sp in a ucontext.
 *   struct thread_struct, READ_THREAD_POINTER(task)   The user thread pointer of a task_struct.
 *   pt_regs_is_user_mode(registers)   Whether the registers are those of user mode.
 *   store_release(address, value)   A store that becomes visible after all earlier stores.
 *
 * For user space:
 *   PT_REGS_PERF_MASK      The registers that a sample provides, as a sample_regs_user mask.
 *   PT_REGS_INDEXES        The word index of each register of that mask, lowest bit first.
 *   pt_regs_is_32_bit(registers)   Whether the registers are those of a 32-bit task.
 */
#pragma once

#if defined(__x86_64__) || defined(__TARGET_ARCH_x86_64)
#include "bpf/arch_x86_64.h"
#elif defined(__aarch64__) || defined(__TARGET_ARCH_aarch64)
#include "bpf/arch_aarch64.h"
#elif defined(__s390x__) || defined(__TARGET_ARCH_s390x)
#include "bpf/arch_s390x.h"
#else
#error "the BPF sampler supports x86_64, aarch64 and s390x; bpf/arch.h lists what a port defines"
#endif
