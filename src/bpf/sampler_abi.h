/* The data structures that the BPF sampler, sampler.bpf.c, shares with user space. */
#pragma once

#include "bpf/arch.h"
#include "bpf/target_filter_abi.h"

constexpr __u32 SAMPLER_PAGE_SIZE = 4096;
/* The maximum number of stack bytes in all segments of a sample. */
constexpr __u32 SAMPLER_MAX_STACK_SIZE = 1 << 20;
constexpr __u32 SAMPLER_MAX_SAMPLE_SIZE = SAMPLER_MAX_STACK_SIZE + 2 * SAMPLER_PAGE_SIZE;
constexpr __u32 SAMPLER_MAX_PAGE_COUNT = SAMPLER_MAX_STACK_SIZE / SAMPLER_PAGE_SIZE + 1;
/* The segments are an alternate signal stack and the stack that the signal interrupted. */
constexpr __u32 SAMPLER_MAX_SEGMENT_COUNT = 2;
constexpr __u32 SAMPLER_MAX_KERNEL_FRAME_COUNT = 127;
constexpr __u32 SAMPLER_HINT_COUNT = 1024;
/* The number of bytes copied from a stack with an unknown top, until there is a hint. */
constexpr __u32 SAMPLER_DEFAULT_COPY_SIZE = 64 << 10;

/* The content of the program's .rodata section, which user space sets before loading. */
struct bpf_sampler_config {
	struct target_filter_config filter;
	__u32 ring_size; /* in bytes; a power of two */
	__u32 red_zone_size;
	__u32 include_event_id;
};

enum bpf_sample_flag : __u16 {
	BPF_SAMPLE_IN_KERNEL = 1,
	/* The stack may continue past the copy. */
	BPF_SAMPLE_TRUNCATED = 2,
	/* The top of the stack is unknown, as it is for a fiber. */
	BPF_SAMPLE_TOP_GUESSED = 4,
	BPF_SAMPLE_TOP_FROM_THREAD_POINTER = 8,
	/* User space read the stack, which took `period` ns. Only sp and pc are valid. */
	BPF_SAMPLE_REMOTE_READ = 16,
	/* The stack copy was dropped because of overload. */
	BPF_SAMPLE_STACK_DROPPED = 32,
	/* The record has `period` samples of a wait; see off_cpu.bpf.c. */
	BPF_SAMPLE_WAIT = 64,
	/* The waiting thread is runnable, and not blocked. */
	BPF_SAMPLE_PREEMPTED = 128,
	/* The record has no stack, because the thread's previous record is of the same wait. */
	BPF_SAMPLE_WAIT_CONTINUED = 256,
};

struct bpf_stack_segment {
	__u64 address;
	__u64 size;
	__u64 unreadable_page_bitmap[(SAMPLER_MAX_PAGE_COUNT + 63) / 64];
};

/* The header of a sample. The kernel callchain follows, and then the bytes of each segment. */
struct bpf_sample {
	__u32 size;	    /* in bytes, including the data that follows */
	__u16 flags;	    /* a set of enum bpf_sample_flag */
	__u8 segment_count; /* 0 if the thread has no user mode */
	__u8 kernel_frame_count;
	__u64 timestamp_ns, ip, period, event_id;
	__u32 pid, tid, cpu;
	__u32 exec_id; /* a hash that identifies one exec of a process, and selects its hint */
	__u64 unreadable_page_count;
	__u64 registers[PT_REGS_WORD_COUNT];
	struct bpf_stack_segment segments[SAMPLER_MAX_SEGMENT_COUNT];
};

/*
 * A ring buffer with one producer and one consumer. Each CPU has its own, so no lock is needed. A
 * sample never wraps around: `data` has SAMPLER_MAX_SAMPLE_SIZE extra bytes, into which a sample
 * that starts near the end extends. The padding puts each side's members in separate cache lines.
 */
struct bpf_sample_ring {
	/* The BPF program writes these members. */
	__u64 head;
	__u64 lost_count;
	__u64 next_large_copy_ns; /* the earliest time for the next large stack copy */
	__u64 head_padding[13];
	/* User space writes this member. */
	__u64 tail;
	__u64 tail_padding[15];
	__u8 data[];
};

/* What unwinding has shown about the stacks of one exec. User space writes the hints. */
struct stack_size_hint {
	__u32 exec_id;
	/* The bytes to copy from a stack with an unknown top; 0 selects the default. */
	__u32 copy_size;
	/* The bytes between the top of a thread's stack and its thread pointer. */
	__u32 tls_size;
	/* Nonzero once `tls_size` has proved wrong, as when it was learned from a fiber's root. */
	__u32 tls_size_varies;
};
