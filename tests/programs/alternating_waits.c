/*
 * usage: alternating_waits THREAD_COUNT ROUND_COUNT FIRST_US SECOND_US. Each thread alternates two
 * sleeps of fixed durations. Prints the measured microseconds in each, summed over the threads.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "parse.h"
#include "spin.h"

#define MAX_THREAD_COUNT 1000

struct workload {
	long round_count, first_us, second_us;
	atomic_long first_total_us, second_total_us;
};

static long read_monotonic_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static NOIPA void wait_first(long duration_us)
{
	usleep(duration_us);
}

static NOIPA void wait_second(long duration_us)
{
	usleep(duration_us);
}

static void *alternate_waits(void *argument)
{
	struct workload *workload = argument;

	for (long round = 0; round < workload->round_count; round++) {
		long first_start_us = read_monotonic_us();

		wait_first(workload->first_us);

		long second_start_us = read_monotonic_us();

		wait_second(workload->second_us);
		workload->second_total_us += read_monotonic_us() - second_start_us;
		workload->first_total_us += second_start_us - first_start_us;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 5 || parse_count(argv[1]) > MAX_THREAD_COUNT)
		return 2;

	long thread_count = parse_count(argv[1]);
	struct workload workload = { .round_count = parse_count(argv[2]),
				     .first_us = parse_count(argv[3]),
				     .second_us = parse_count(argv[4]) };
	pthread_t threads[MAX_THREAD_COUNT];

	for (long index = 0; index < thread_count; index++)
		if (pthread_create(&threads[index], NULL, alternate_waits, &workload))
			return 1;
	for (long index = 0; index < thread_count; index++)
		pthread_join(threads[index], NULL);
	printf("%ld %ld\n", (long)workload.first_total_us, (long)workload.second_total_us);
	return 0;
}
