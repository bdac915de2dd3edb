/* A progress line on standard error, which is printed only if that is a terminal. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/util.h"

struct progress {
	const char *label;
	bool is_running;
	pthread_t thread;
	sem_t done;
};

/*
 * Starts a line that appears after 0.5 s. `label`, such as "reading", is printed unescaped, so it
 * must not come from the input.
 */
void progress_start(struct progress *progress, const char *label);
/* Stops the thread and erases the line. */
void progress_stop(struct progress *progress);
