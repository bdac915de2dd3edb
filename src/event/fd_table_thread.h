/*
 * Holds file descriptors in a thread with an unshared descriptor table. RLIMIT_NOFILE applies to
 * each table separately, so this frees the descriptors' numbers in the main table.
 */
#pragma once

#include "event/int_vec.h"

struct fd_visitor {
	void (*visit)(int fd, void *context);
	void *context;
};

struct fd_table_thread;

/*
 * Moves the descriptors in `fds` to a new thread, `*ret`, and empties `fds`. Before Linux 5.9 this
 * fails and changes nothing.
 */
[[nodiscard]] struct error *fd_table_thread_create(int_vec *fds, struct fd_table_thread **ret);

/* Runs `visitor` on `thread` for each of its descriptors, and waits for completion. */
void fd_table_thread_visit(struct fd_table_thread *thread, struct fd_visitor visitor);

/* Joins `thread`, whose exit closes its descriptors. */
void fd_table_thread_destroy(struct fd_table_thread *thread);
