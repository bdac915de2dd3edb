/*
 * usage: late_library LIBRARY. Prints the tid of a second thread. After a line on standard input,
 * the main thread loads LIBRARY, and the second thread calls its function `work`.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "spin.h"

struct shared_state {
	pthread_barrier_t load_barrier;
	void (*work)(long duration_us);
};

static NOIPA void *call_library(void *argument)
{
	struct shared_state *state = argument;

	printf("%d\n", gettid());
	fflush(stdout);
	pthread_barrier_wait(&state->load_barrier);
	state->work(RUN_US);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;

	struct shared_state state;
	pthread_t thread;

	pthread_barrier_init(&state.load_barrier, NULL, 2);
	pthread_create(&thread, NULL, call_library, &state);
	getchar();
	state.work = dlsym(dlopen(argv[1], RTLD_NOW), "work");
	pthread_barrier_wait(&state.load_barrier);
	return pthread_join(thread, NULL);
}
