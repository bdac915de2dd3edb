/* Runs 25 short threads concurrently. */
#include <pthread.h>

#include "spin.h"

enum { THREAD_COUNT = 25 };

static NOIPA void *thread_main(void *unused)
{
	spin(RUN_US / THREAD_COUNT);
	return unused;
}

int main(void)
{
	pthread_t threads[THREAD_COUNT];

	for (int i = 0; i < THREAD_COUNT; i++)
		if (pthread_create(&threads[i], NULL, thread_main, NULL))
			return 1;
	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
