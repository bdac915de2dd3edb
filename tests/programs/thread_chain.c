/*
 * usage: thread_chain CHAIN_COUNT. In each chain, every thread starts its successor and exits, so a
 * clone is nearly always in progress. The program prints "ready". After a line on standard input,
 * the last thread of each chain spins in `chain_end`.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

#include "parse.h"
#include "spin.h"

enum { WORK_US = 100000 };

struct shared_state {
	atomic_bool is_ending;
	sem_t finished_chains;
};

static void start_thread(struct shared_state *state);

static NOIPA void chain_end(void)
{
	spin(WORK_US);
}

static void *run_thread(void *argument)
{
	struct shared_state *state = argument;

	if (state->is_ending) {
		chain_end();
		sem_post(&state->finished_chains);
	} else {
		start_thread(state);
	}
	return NULL;
}

static void start_thread(struct shared_state *state)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run_thread, state))
		abort();
	pthread_detach(thread);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;

	long chain_count = parse_count(argv[1]);
	struct shared_state state = {};

	sem_init(&state.finished_chains, 0, 0);
	for (long i = 0; i < chain_count; i++)
		start_thread(&state);
	puts("ready");
	fflush(stdout);
	getchar();
	state.is_ending = true;
	for (long i = 0; i < chain_count; i++)
		sem_wait(&state.finished_chains);
	return 0;
}
