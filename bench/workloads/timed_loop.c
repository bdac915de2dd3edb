/*
 * usage: timed_loop MICROSECONDS SECONDS
 * Runs a loop that is synchronized with the clock, and splits its time 50/30/20 between three
 * functions.
 */
#include <stdlib.h>
#include <time.h>

static double get_monotonic_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

#define DEFINE_BUSY_WAIT(name)                                 \
	static __attribute__((noipa)) void name(double end_us) \
	{                                                      \
		while (get_monotonic_us() < end_us)            \
			;                                      \
	}

DEFINE_BUSY_WAIT(part_a)
DEFINE_BUSY_WAIT(part_b)
DEFINE_BUSY_WAIT(part_c)

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	double period_us = strtod(argv[1], nullptr), start_us = get_monotonic_us();
	long iteration_count = strtod(argv[2], nullptr) * 1e6 / period_us;

	for (long iteration = 0; iteration < iteration_count; iteration++) {
		part_a(start_us + (iteration + 0.5) * period_us);
		part_b(start_us + (iteration + 0.8) * period_us);
		part_c(start_us + (iteration + 1.0) * period_us);
	}
	return 0;
}
