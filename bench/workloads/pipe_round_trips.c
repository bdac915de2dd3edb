/*
 * pipe_round_trips COUNT: a client and a server process share one CPU and exchange COUNT requests
 * and replies, each of which takes about 10 us to handle. Prints the round trips per second.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

constexpr int STEPS_PER_MESSAGE = 10000;

struct channel {
	int read_fd, write_fd;
};

static __attribute__((noipa)) void handle_message(unsigned long x)
{
	for (int step = 0; step < STEPS_PER_MESSAGE; step++) {
		x *= x;
		__asm__ volatile("" : "+r"(x));
	}
}

/* Receives a message, handles it and sends it on. Returns false at the end of the input. */
static bool relay_message(struct channel channel)
{
	unsigned char message;

	if (read(channel.read_fd, &message, 1) != 1)
		return false;
	handle_message(message);
	return write(channel.write_fd, &message, 1) == 1;
}

static bool pin_to_current_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	return sched_setaffinity(0, sizeof(cpus), &cpus) == 0;
}

static double read_clock_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	int requests[2], replies[2];

	if (argc != 2 || !pin_to_current_cpu() || pipe(requests) || pipe(replies))
		return 2;
	if (fork() == 0) {
		close(requests[1]);
		while (relay_message((struct channel){ requests[0], replies[1] }))
			;
		return 0;
	}

	long round_trip_count = strtol(argv[1], nullptr, 10);
	double start_s = read_clock_s();

	if (write(requests[1], "", 1) != 1)
		return 1;
	for (long i = 0; i < round_trip_count; i++)
		if (!relay_message((struct channel){ replies[0], requests[1] }))
			return 1;
	printf("%f\n", round_trip_count / (read_clock_s() - start_s));
	close(requests[1]);
	return wait(nullptr) < 0;
}
