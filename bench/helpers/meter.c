/*
 * usage: meter FILE CMD...
 * Runs CMD, writes its wall time, CPU time and peak resident bytes to FILE, and exits with 0
 * if CMD did. CMD's usage is hidden from the process that waits for meter. So `meter A profiler
 * meter B CMD` leaves the profiler's own usage in A and its target's in B.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double get_monotonic_s(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static double convert_to_seconds(struct timeval time)
{
	return time.tv_sec + time.tv_usec / 1e6;
}

static void measure_command(const char *path, char **command)
{
	struct rusage usage;
	int status;
	double start_s = get_monotonic_s();
	pid_t child = fork();

	if (child == 0) {
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status)
		errx(1, "%s failed", command[0]);

	double wall_s = get_monotonic_s() - start_s;
	FILE *file = fopen(path, "w");

	if (!file)
		err(1, "%s", path);
	fprintf(file, "%f %f %ld\n", wall_s,
		convert_to_seconds(usage.ru_utime) + convert_to_seconds(usage.ru_stime),
		usage.ru_maxrss * 1024);
	if (fclose(file))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	int success_fds[2];
	char byte = 0;

	if (argc < 3)
		errx(2, "usage: meter FILE CMD...");
	if (pipe2(success_fds, O_CLOEXEC))
		err(1, "pipe");
	/* The kernel adds a child's usage to its parent's only if the parent waits for it. */
	signal(SIGCHLD, SIG_IGN);
	if (fork() == 0) {
		signal(SIGCHLD, SIG_DFL);
		measure_command(argv[1], argv + 2);
		return write(success_fds[1], &byte, 1) != 1;
	}
	close(success_fds[1]);
	return read(success_fds[0], &byte, 1) != 1;
}
