/*
 * usage: interrupt_latency DEPTH SECONDS
 * Spins DEPTH calls deep and prints the median duration of its interruptions, in
 * microseconds. Under a profiler at several kHz that is the cost of one sample to its target.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

constexpr int MAX_GAP_COUNT = 1 << 20;
constexpr int MIN_GAP_NS = 600;

static long get_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare_gaps(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

__attribute__((noinline)) static int record_gaps(int *gaps_ns, double duration_s)
{
	int count = 0;
	long previous_ns = get_monotonic_ns();
	long end_ns = previous_ns + (long)(duration_s * 1e9);

	while (previous_ns < end_ns && count < MAX_GAP_COUNT) {
		long now = get_monotonic_ns();

		if (now - previous_ns > MIN_GAP_NS)
			gaps_ns[count++] = now - previous_ns;
		previous_ns = now;
	}
	return count;
}

__attribute__((noinline)) static int descend(int depth, int *gaps_ns, double duration_s)
{
	volatile char frame[96];

	frame[0] = 0;
	return (depth ? descend(depth - 1, gaps_ns, duration_s)
		      : record_gaps(gaps_ns, duration_s)) +
	       frame[0];
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	int *gaps_ns = malloc(MAX_GAP_COUNT * sizeof(*gaps_ns));

	if (!gaps_ns)
		return 1;
	memset(gaps_ns, 1,
	       MAX_GAP_COUNT * sizeof(*gaps_ns)); /* a page fault would count as a gap */

	int count = descend((int)strtol(argv[1], nullptr, 10), gaps_ns, strtod(argv[2], nullptr));

	qsort(gaps_ns, count, sizeof(*gaps_ns), compare_gaps);

	int median_ns = gaps_ns[count / 2];

	printf("%.3f\n", median_ns / 1e3);
	return count == 0;
}
