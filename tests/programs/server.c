/*
 * usage: server THREAD_COUNT CHILD_COUNT. Starts that many spinning threads and child processes,
 * prints "ready", and starts one more child for each byte on standard input. All exit at the end of
 * that input.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "parse.h"
#include "spin.h"

#define MAX_RUN_US 100000000

static NOIPA void *busy_thread(void *start_barrier)
{
	pthread_barrier_wait(start_barrier);
	spin(MAX_RUN_US);
	return NULL;
}

static NOIPA void old_child(void)
{
	spin(MAX_RUN_US);
}

static NOIPA void new_child(void)
{
	spin(MAX_RUN_US);
}

static NOIPA void start_child(void (*child_main)(void))
{
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		child_main();
		_exit(0);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long thread_count = parse_count(argv[1]);
	pthread_barrier_t start_barrier;
	pthread_t thread;

	pthread_barrier_init(&start_barrier, NULL, thread_count + 1);
	for (long i = parse_count(argv[2]); i; i--)
		start_child(old_child);
	for (long i = 0; i < thread_count; i++)
		pthread_create(&thread, NULL, busy_thread, &start_barrier);
	puts("ready");
	fflush(stdout);
	pthread_barrier_wait(&start_barrier);
	while (getchar() != EOF)
		start_child(new_child);
	_exit(0);
}
