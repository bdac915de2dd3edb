/* spawn_rate COUNT: runs `true` COUNT times in sequence. Prints the processes per second. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;

	long process_count = strtol(argv[1], nullptr, 10);
	char program[] = "/bin/true";
	char *child_argv[] = { program, nullptr };
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long i = 0; i < process_count; i++)
		if (posix_spawn(nullptr, program, nullptr, nullptr, child_argv, environ) ||
		    wait(nullptr) < 0)
			return 1;
	clock_gettime(CLOCK_MONOTONIC, &end);

	double elapsed_s = end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9;
	printf("%f\n", process_count / elapsed_s);
	return 0;
}
