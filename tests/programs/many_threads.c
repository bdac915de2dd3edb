/* Runs 1,000 threads that spin concurrently. */
#include <pthread.h>

#include "spin.h"

enum { THREAD_COUNT = 1000, WORK_US = 2000 };

static NOIPA void *thread_main(void *start_barrier)
{
	pthread_barrier_wait(start_barrier);
	spin(WORK_US);
	return NULL;
}

int main(void)
{
	pthread_t threads[THREAD_COUNT];
	pthread_barrier_t start_barrier;

	pthread_barrier_init(&start_barrier, NULL, THREAD_COUNT);
	for (int i = 0; i < THREAD_COUNT; i++)
		if (pthread_create(&threads[i], NULL, thread_main, &start_barrier))
			return 1;
	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
