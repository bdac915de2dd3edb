/* Helpers that consume a known amount of CPU time in a known stack frame. */
#pragma once

#include <time.h>

/* Prevents inlining, cloning and merging, so that the function keeps its own frame. */
#define NOIPA __attribute__((noipa))
#define INLINE inline __attribute__((always_inline))

/* The default run time of a program, in microseconds of CPU time. */
#define RUN_US 250000L

/* Makes the compiler assume that the memory behind `pointer` is used. */
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static NOIPA long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Repeats the next statement until the thread has used `duration_us` more CPU time. */
#define FOR_US(duration_us) for (long end_ = cpu_us() + (duration_us); cpu_us() < end_;)

/* Spins in the enclosing function, which gets all samples except a few in cpu_us. */
#define BUSY_LOOP(duration_us)                       \
	FOR_US(duration_us) {                        \
		for (long i_ = 0; i_ < 500000; i_++) \
			__asm__ volatile("");        \
	}

static NOIPA __attribute__((unused)) void spin(long duration_us)
{
	BUSY_LOOP(duration_us);
}
