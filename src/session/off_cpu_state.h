/* The off-CPU state of one thread. */
#pragma once

#include "base/vec.h"

/* Waits are classified by duration, with two classes for each power of two. */
constexpr size_t WAIT_CLASS_COUNT = 26;

/* An interval off the CPU. It has one sample in each period, from `next_sample_ns` on. */
struct wait {
	/* The timestamp of the first sample that is in no row yet. */
	uint64_t next_sample_ns;
	/* The exclusive end, or UINT64_MAX while the thread's switch-in record is outstanding. */
	uint64_t end_ns;
	/* NO_ID if unknown. */
	uint32_t stack;
	uint16_t event_index;
};

/* A completed wait that no poll hit, and whose class has no stack yet. */
struct missed_wait {
	struct wait wait;
	size_t class_index;
};

/* The state that polled_waits.c needs. */
struct polled_waits {
	/* The start of the current wait. */
	uint64_t switch_out_ns;
	/* The number of polls that hit the current wait. */
	uint32_t poll_count;
	/* The time of the last such poll if it found the thread woken, or else 0. */
	uint64_t woken_poll_ns;
	/* The blocked and the runnable time that remain until the next sample of each. */
	uint64_t blocked_countdown_ns, runnable_countdown_ns;
	/* The stack of the latest wait in each class that exactly one poll hit, or NO_ID. */
	uint32_t stack_by_class[WAIT_CLASS_COUNT];
	VEC(struct missed_wait) missed_waits;
};

struct off_cpu_state {
	/* The current or latest wait. */
	struct wait wait;
	struct polled_waits polled;
};
