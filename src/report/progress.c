/* Runs a thread that prints the elapsed time of a long operation. */
#include "report/progress.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

constexpr uint64_t UPDATE_INTERVAL_NS = 500 * NS_PER_MS;

/* Waits for one update interval. Returns true if progress_stop() was called. */
static bool wait_for_stop(struct progress *progress)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_nsec += UPDATE_INTERVAL_NS;
	deadline.tv_sec += deadline.tv_nsec / NS_PER_S;
	deadline.tv_nsec %= NS_PER_S;
	return sem_timedwait(&progress->done, &deadline) == 0 || errno == EINVAL;
}

static void *run_progress_thread(void *context)
{
	struct progress *progress = context;
	int line_width = 0;

	for (uint64_t elapsed_ns = UPDATE_INTERVAL_NS; !wait_for_stop(progress);
	     elapsed_ns += UPDATE_INTERVAL_NS)
		line_width = fprintf(stderr, "sonde: %s... %.1f s\r", progress->label,
				     (double)elapsed_ns / NS_PER_S);
	if (line_width > 0)
		fprintf(stderr, "%*s\r", line_width, "");
	return nullptr;
}

void progress_start(struct progress *progress, const char *label)
{
	*progress = (struct progress){ .label = label };
	progress->is_running =
		isatty(STDERR_FILENO) && sem_init(&progress->done, 0, 0) == 0 &&
		pthread_create(&progress->thread, nullptr, run_progress_thread, progress) == 0;
}

void progress_stop(struct progress *progress)
{
	if (!progress->is_running)
		return;
	sem_post(&progress->done);
	pthread_join(progress->thread, nullptr);
	sem_destroy(&progress->done);
}
