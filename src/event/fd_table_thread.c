/* Implements a thread that unshares its descriptor table and runs visitors on request. */
#include "event/fd_table_thread.h"

#include <errno.h>
#include <unistd.h>

#include "base/queue.h"
#include "base/thread_pool.h"

struct fd_table_thread {
	pthread_t handle;
	/* Holds pointers to struct fd_visitor. */
	struct queue requests;
	/* Receives one item after startup, and one after each request. */
	struct queue completions;
	/* The error of close_range(), or 0. Valid after the first completion. */
	int unshare_errno;
	/* The descriptors, which are valid in this thread's table only. */
	int_vec fds;
};

static void *run_thread(void *argument)
{
	struct fd_table_thread *thread = argument;

	/* The range holds no descriptor, so the only effect is that the table is unshared. */
	if (close_range(~0U, ~0U, CLOSE_RANGE_UNSHARE))
		thread->unshare_errno = errno;
	for (;;) {
		queue_push(&thread->completions, thread);

		const struct fd_visitor *visitor = queue_pop(&thread->requests);
		if (!visitor)
			return nullptr;
		vec_foreach(fd, &thread->fds)
			visitor->visit(*fd, visitor->context);
	}
}

struct error *fd_table_thread_create(int_vec *fds, struct fd_table_thread **ret)
{
	struct fd_table_thread *thread = xcalloc(1, sizeof(*thread));

	queue_init(&thread->requests);
	queue_init(&thread->completions);
	vec_append(&thread->fds, fds->items, fds->count);
	thread->handle = thread_start("sonde-fd-table", run_thread, thread);
	queue_pop(&thread->completions);

	int unshare_errno = thread->unshare_errno;
	if (unshare_errno) {
		fd_table_thread_destroy(thread);
		return error_from_errno(unshare_errno, "cannot unshare the file descriptor table");
	}
	vec_foreach(fd, fds)
		close(*fd);
	fds->count = 0;
	*ret = thread;
	return nullptr;
}

void fd_table_thread_visit(struct fd_table_thread *thread, struct fd_visitor visitor)
{
	queue_push(&thread->requests, &visitor);
	queue_pop(&thread->completions);
}

void fd_table_thread_destroy(struct fd_table_thread *thread)
{
	queue_close(&thread->requests);
	pthread_join(thread->handle, nullptr);
	queue_free(&thread->requests);
	queue_free(&thread->completions);
	vec_free(&thread->fds);
	free(thread);
}
