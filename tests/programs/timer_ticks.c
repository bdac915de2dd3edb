/*
 * usage: timer_ticks DEPTH_KIB PERIOD_US. Reads a line from standard input, then spins alternately
 * below a stack of DEPTH_KIB and a shallow one. For each of the two, prints the minimum and maximum
 * number of interrupts that a CPU timer with a period of PERIOD_US can have delivered.
 */
#include <stdio.h>
#include <string.h>

#include "parse.h"
#include "spin.h"

enum { PHASE_COUNT = 6, PHASE_US = 50000 };
/* Tens of microseconds: far longer than reading the clock, and shorter than a period. */
enum { ITERATIONS_PER_READING = 100000 };

/* CPU time by the thread's own clock. */
struct cpu_time {
	long total_us;
	/*
	 * Without the stalls of a period or more, in which the timer may skip: a long interrupt
	 * handler, or a hypervisor that runs something else.
	 */
	long unstalled_us;
};

static INLINE void run_phase(long period_us, struct cpu_time *time)
{
	long previous_us = cpu_us();

	for (long end_us = previous_us + PHASE_US; previous_us < end_us;) {
		for (long i = 0; i < ITERATIONS_PER_READING; i++)
			__asm__ volatile("");

		long elapsed_us = cpu_us() - previous_us;
		time->total_us += elapsed_us;
		if (elapsed_us < period_us)
			time->unstalled_us += elapsed_us;
		previous_us += elapsed_us;
	}
}

static NOIPA void work_shallow(long period_us, struct cpu_time *time)
{
	run_phase(period_us, time);
}

static NOIPA void work_deep(long depth_kib, long period_us, struct cpu_time *time)
{
	char padding[1000];

	memset(padding, 1, sizeof(padding));
	ESCAPE(padding);
	if (depth_kib > 1)
		work_deep(depth_kib - 1, period_us, time);
	else
		run_phase(period_us, time);
	ESCAPE(padding);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long period_us = parse_count(argv[2]);
	struct cpu_time deep = { 0 }, shallow = { 0 };

	puts("ready");
	fflush(stdout);
	getchar();
	for (int i = 0; i < PHASE_COUNT; i++) {
		work_deep(parse_count(argv[1]), period_us, &deep);
		work_shallow(period_us, &shallow);
	}
	printf("work_deep %ld %ld\n", deep.unstalled_us / period_us, deep.total_us / period_us);
	printf("work_shallow %ld %ld\n", shallow.unstalled_us / period_us,
	       shallow.total_us / period_us);
	return 0;
}
