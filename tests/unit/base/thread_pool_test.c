/* Tests the thread pool and parallel_for(). */
#include "base/thread_pool.h"

#include <unistd.h>

#include "support/test.h"

constexpr size_t WORKER_COUNT = 12;
constexpr size_t MAX_ITEM_COUNT = 100;

static void count_call(void *context, size_t item_index)
{
	int *call_counts = context;

	call_counts[item_index]++;
}

static void count_pool_call(void *context, size_t item_index, size_t)
{
	count_call(context, item_index);
}

static void assert_called_once(const int call_counts[MAX_ITEM_COUNT], size_t item_count)
{
	for (size_t i = 0; i < MAX_ITEM_COUNT; i++)
		assert_int_equal(call_counts[i], i < item_count ? 1 : 0);
}

TEST(reused_pool_processes_each_item_once)
{
	struct thread_pool *pool = thread_pool_create("test-worker", WORKER_COUNT);

	for (size_t item_count = 0; item_count <= MAX_ITEM_COUNT; item_count++) {
		int call_counts[MAX_ITEM_COUNT] = {};

		thread_pool_run(pool, item_count, count_pool_call, call_counts);
		assert_called_once(call_counts, item_count);
	}
	thread_pool_destroy(pool);
}

TEST(parallel_for_processes_each_item_once)
{
	for (size_t item_count = 0; item_count <= MAX_ITEM_COUNT; item_count = 2 * item_count + 1) {
		int call_counts[MAX_ITEM_COUNT] = {};

		parallel_for(item_count, count_call, call_counts);
		assert_called_once(call_counts, item_count);
	}
}

struct barrier_job {
	pthread_barrier_t barrier;
	pid_t tid_by_worker[WORKER_COUNT];
};

static void wait_for_all_workers(void *context, size_t, size_t worker_index)
{
	struct barrier_job *job = context;

	job->tid_by_worker[worker_index] = gettid();
	pthread_barrier_wait(&job->barrier);
}

TEST(all_workers_run_concurrently_on_persistent_threads)
{
	struct thread_pool *pool = thread_pool_create("test-worker", WORKER_COUNT);
	struct barrier_job jobs[2] = {};

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		pthread_barrier_init(&jobs[i].barrier, nullptr, WORKER_COUNT);
		thread_pool_run(pool, WORKER_COUNT, wait_for_all_workers, &jobs[i]);
		pthread_barrier_destroy(&jobs[i].barrier);
	}
	thread_pool_destroy(pool);

	assert_int_equal(jobs[0].tid_by_worker[0], gettid());
	for (size_t i = 0; i < WORKER_COUNT; i++) {
		assert_int_not_equal(jobs[0].tid_by_worker[i], 0);
		assert_int_equal(jobs[1].tid_by_worker[i], jobs[0].tid_by_worker[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reused_pool_processes_each_item_once),
		cmocka_unit_test(parallel_for_processes_each_item_once),
		cmocka_unit_test(all_workers_run_concurrently_on_persistent_threads),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
