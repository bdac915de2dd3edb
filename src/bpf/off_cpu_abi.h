/* The data structures that off_cpu.bpf.c shares with user space. */
#pragma once

#include <linux/types.h>

/* The kernel's largest NR_CPUS. */
constexpr __u32 OFF_CPU_MAX_CPU_COUNT = 8192;

/* The only value of the map `controls`, which user space writes. */
struct off_cpu_control {
	/* The time at which the recording was last enabled, or 0 while it is paused. */
	__u64 enabled_since_ns;
	/* The waiting time that one sample represents. */
	__u64 period_ns;
	/* The index of the ring of the task iterator, which follows the rings of the CPUs. */
	__u64 iterator_ring_index;
	/* A wait is recorded only if the bit of the CPU that the thread left is set. */
	__u64 cpu_bitmap[OFF_CPU_MAX_CPU_COUNT / 64];
};
