/* Thread creation, and a persistent pool of threads that runs indexed jobs in parallel. */
#pragma once

#include <pthread.h>
#include <stddef.h>

/* Starts a thread named `name` that calls `run(argument)`. Exits as out of memory on failure. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);

/*
 * Calls `run(argument)` on a new thread, and cancels the thread if it has not returned after
 * `timeout_s`. Returns whether the call completed. `run` must hold no lock at a cancellation point.
 */
bool thread_run_with_timeout(const char *name, void *(*run)(void *), void *argument,
			     unsigned timeout_s);

/* Returns the number of CPUs in the affinity mask of the calling thread. */
size_t thread_count_usable_cpus(void);

struct thread_pool;

/*
 * Processes item `item_index` of a job. `worker_index` is below the pool's worker count, and no two
 * concurrent calls have the same value, so it can select scratch memory without a lock.
 */
typedef void thread_pool_job_fn(void *context, size_t item_index, size_t worker_index);

/*
 * Creates a pool of `worker_count` (at least 1) workers. Worker 0 is the thread that calls
 * thread_pool_run(). The others are threads named `thread_name`, a string that must outlive the
 * pool. Each starts with the first job that has an item for it.
 */
[[nodiscard]] struct thread_pool *thread_pool_create(const char *thread_name, size_t worker_count);
/* Joins the threads of `pool`, which may be nullptr, and frees it. */
void thread_pool_destroy(struct thread_pool *pool);

size_t thread_pool_get_worker_count(const struct thread_pool *pool);

/*
 * Calls `process_item` for each index below `item_count`, starting the calls in index order, and
 * returns when all have returned and their writes are visible. If a thread cannot be started, the
 * other workers process its items. A pool runs one job at a time.
 */
void thread_pool_run(struct thread_pool *pool, size_t item_count, thread_pool_job_fn *process_item,
		     void *context);

/* Runs one job on a temporary pool that has a worker for each usable CPU. Calls may be nested. */
void parallel_for(size_t item_count, void (*process_item)(void *context, size_t item_index),
		  void *context);
