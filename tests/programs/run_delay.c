/* Spins, then prints the time that it spent on a run queue meanwhile, in microseconds. */
#include <stdio.h>
#include <stdlib.h>

#include "parse.h"
#include "spin.h"

static long read_run_delay_us(void)
{
	FILE *file = fopen("/proc/self/schedstat", "r");
	char run_delay_ns[32];

	if (!file || fscanf(file, "%*s %31s", run_delay_ns) != 1) {
		perror("/proc/self/schedstat");
		exit(1);
	}
	fclose(file);
	return parse_count(run_delay_ns) / 1000;
}

int main(void)
{
	long start_us = read_run_delay_us();

	spin(RUN_US);
	printf("%ld\n", read_run_delay_us() - start_us);
	return 0;
}
