/* Implements the thread pool. Workers claim the items of a job from one atomic counter. */
#include "base/thread_pool.h"

#include <assert.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"

struct parallel_job {
	thread_pool_job_fn *process_item;
	void *context;
	size_t item_count;
	atomic_size_t next_item_index;
};

struct worker {
	struct thread_pool *pool;
	size_t index;
	pthread_t thread;
};

struct thread_pool {
	const char *thread_name;
	size_t worker_count;
	/* Includes worker 0, which has no thread of its own. */
	size_t started_worker_count;

	/* Protects the members below, except `workers`. */
	pthread_mutex_t lock;
	pthread_cond_t job_available;
	pthread_cond_t job_finished;
	struct parallel_job *job;
	/* The number of threads that may still join `job`, and that are working on it. */
	size_t requested_thread_count, active_thread_count;
	bool is_stopping;

	struct worker workers[];
};

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, nullptr, run, argument) != 0)
		memory_exit_exhausted();
	pthread_setname_np(thread, name);
	return thread;
}

bool thread_run_with_timeout(const char *name, void *(*run)(void *), void *argument,
			     unsigned timeout_s)
{
	pthread_t thread = thread_start(name, run, argument);
	struct timespec deadline;
	void *result;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += timeout_s;
	if (pthread_timedjoin_np(thread, &result, &deadline) != 0) {
		pthread_cancel(thread);
		pthread_join(thread, &result);
	}
	return result != PTHREAD_CANCELED;
}

size_t thread_count_usable_cpus(void)
{
	cpu_set_t cpus;

	/* The call fails only if the machine has more than CPU_SETSIZE CPUs. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		return CPU_SETSIZE;
	return CPU_COUNT(&cpus);
}

static void process_items(struct parallel_job *job, size_t worker_index)
{
	for (;;) {
		size_t item_index = atomic_fetch_add(&job->next_item_index, 1);

		if (item_index >= job->item_count)
			return;
		job->process_item(job->context, item_index, worker_index);
	}
}

/* Blocks until the calling thread can join a job. Returns nullptr if `pool` is stopping. */
static struct parallel_job *join_job(struct thread_pool *pool)
{
	struct parallel_job *job = nullptr;

	pthread_mutex_lock(&pool->lock);
	while (pool->requested_thread_count == 0 && !pool->is_stopping)
		pthread_cond_wait(&pool->job_available, &pool->lock);
	if (!pool->is_stopping) {
		pool->requested_thread_count--;
		pool->active_thread_count++;
		job = pool->job;
	}
	pthread_mutex_unlock(&pool->lock);
	return job;
}

static void leave_job(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->active_thread_count--;
	if (pool->active_thread_count == 0)
		pthread_cond_signal(&pool->job_finished);
	pthread_mutex_unlock(&pool->lock);
}

static void *run_worker(void *argument)
{
	const struct worker *worker = argument;

	pthread_setname_np(pthread_self(), worker->pool->thread_name);
	for (;;) {
		struct parallel_job *job = join_job(worker->pool);

		if (!job)
			return nullptr;
		process_items(job, worker->index);
		leave_job(worker->pool);
	}
}

/* Starts threads until `pool` has `worker_count` workers or pthread_create() fails. */
static void start_workers(struct thread_pool *pool, size_t worker_count)
{
	while (pool->started_worker_count < worker_count) {
		struct worker *worker = &pool->workers[pool->started_worker_count];

		*worker = (struct worker){ .pool = pool, .index = pool->started_worker_count };
		if (pthread_create(&worker->thread, nullptr, run_worker, worker) != 0)
			return;
		pool->started_worker_count++;
	}
}

static void publish_job(struct thread_pool *pool, struct parallel_job *job, size_t thread_count)
{
	pthread_mutex_lock(&pool->lock);
	assert(!pool->job);
	pool->job = job;
	pool->requested_thread_count = thread_count;
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 0; i < thread_count; i++)
		pthread_cond_signal(&pool->job_available);
}

/*
 * Waits only for the threads that joined the job. Every item has been claimed by now, so a thread
 * that the scheduler has not run yet must not delay the caller.
 */
static void wait_for_job(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->requested_thread_count = 0;
	while (pool->active_thread_count > 0)
		pthread_cond_wait(&pool->job_finished, &pool->lock);
	pool->job = nullptr;
	pthread_mutex_unlock(&pool->lock);
}

struct thread_pool *thread_pool_create(const char *thread_name, size_t worker_count)
{
	assert(worker_count >= 1);
	struct thread_pool *pool =
		check_allocation(malloc(sizeof(*pool) + worker_count * sizeof(pool->workers[0])));

	*pool = (struct thread_pool){
		.thread_name = thread_name,
		.worker_count = worker_count,
		.started_worker_count = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.job_available = PTHREAD_COND_INITIALIZER,
		.job_finished = PTHREAD_COND_INITIALIZER,
	};
	return pool;
}

void thread_pool_destroy(struct thread_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->is_stopping = true;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->job_available);
	for (size_t i = 1; i < pool->started_worker_count; i++)
		pthread_join(pool->workers[i].thread, nullptr);
	free(pool);
}

size_t thread_pool_get_worker_count(const struct thread_pool *pool)
{
	return pool->worker_count;
}

void thread_pool_run(struct thread_pool *pool, size_t item_count, thread_pool_job_fn *process_item,
		     void *context)
{
	struct parallel_job job = {
		.process_item = process_item,
		.context = context,
		.item_count = item_count,
	};
	size_t worker_count = MIN(item_count, pool->worker_count);

	if (worker_count <= 1) {
		process_items(&job, 0);
		return;
	}
	publish_job(pool, &job, worker_count - 1);
	start_workers(pool, worker_count);
	process_items(&job, 0);
	wait_for_job(pool);
}

struct parallel_loop {
	void (*process_item)(void *context, size_t item_index);
	void *context;
};

static void process_loop_item(void *context, size_t item_index, size_t)
{
	const struct parallel_loop *loop = context;

	loop->process_item(loop->context, item_index);
}

void parallel_for(size_t item_count, void (*process_item)(void *context, size_t item_index),
		  void *context)
{
	struct parallel_loop loop = { .process_item = process_item, .context = context };
	size_t worker_count = item_count > 1 ? thread_count_usable_cpus() : 1;
	struct thread_pool *pool = thread_pool_create("sonde-worker", worker_count);

	thread_pool_run(pool, item_count, process_loop_item, &loop);
	thread_pool_destroy(pool);
}
