/*
 * usage: sleeper ROUND_COUNT WORK_US. Each round spins for WORK_US, then sleeps three times as
 * long. Prints the measured fraction of time spent sleeping.
 */
#include <stdio.h>
#include <time.h>

#include "parse.h"
#include "spin.h"

static long read_monotonic_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static NOIPA void work(long duration_us)
{
	for (long end_us = read_monotonic_us() + duration_us; read_monotonic_us() < end_us;)
		;
}

static NOIPA void rest(long duration_us)
{
	struct timespec duration = { duration_us / 1000000, duration_us % 1000000 * 1000 };

	nanosleep(&duration, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long duration_us = parse_count(argv[2]);
	long total_work_us = 0, total_sleep_us = 0;

	for (long remaining = parse_count(argv[1]); remaining; remaining--) {
		long start_us = read_monotonic_us();

		work(duration_us);
		long sleep_start_us = read_monotonic_us();
		rest(3 * duration_us);
		total_work_us += sleep_start_us - start_us;
		total_sleep_us += read_monotonic_us() - sleep_start_us;
	}
	printf("%f\n", (double)total_sleep_us / (double)(total_work_us + total_sleep_us ?: 1));
	return 0;
}
