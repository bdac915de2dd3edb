/* usage: new_tasks pthread|clone|vfork|posix_spawn. Creates tasks that exit at once. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static void *run_thread(void *argument)
{
	return argument;
}

static int run_clone(void *)
{
	return 0;
}

static NOIPA void create_task(const char *method)
{
	alignas(16) static char stack[1 << 16];
	pthread_t thread;
	pid_t pid;

	if (strcmp(method, "pthread") == 0) {
		if (pthread_create(&thread, NULL, run_thread, NULL) == 0)
			pthread_join(thread, NULL);
	} else if (strcmp(method, "clone") == 0) {
		clone(run_clone, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL);
	} else if (strcmp(method, "vfork") == 0) {
		// vfork() is the subject of the test.
		// NOLINTNEXTLINE(*vfork,bugprone-unsafe-functions)
		if (vfork() == 0)
			_exit(0);
	} else {
		/* The exec fails, so the child runs only the code of posix_spawn(). */
		posix_spawn(&pid, "/dev/null/missing", NULL, NULL, (char *[]){ "", NULL }, environ);
	}
	wait(NULL);
}

int main(int, char **argv)
{
	FOR_US(RUN_US / 2)
		create_task(argv[1]);
	return 0;
}
