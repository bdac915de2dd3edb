/* Reads the state of running processes from /proc. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

/* Selected fields of /proc/ID/status. */
struct procfs_status {
	char state;   /* R, S, D, T, t, Z and so on */
	uint32_t pid; /* the thread group id */
	uint32_t parent_pid;
	uint32_t thread_count;
	uid_t uid; /* the file system uid, which owns the files that the process creates */
	uint32_t innermost_pid; /* the pid in the process's own pid namespace */
};

/* Reads the status of the process or thread `id`. Returns false if /proc does not show it. */
bool procfs_read_status(uint32_t id, struct procfs_status *ret);

/*
 * Returns the numeric entry names of a directory such as /proc/PID/task, or an empty list if the
 * directory is unreadable. The caller frees the list.
 */
u32_vec procfs_list_ids(const char *path_format, ...) PRINTF_LIKE(1);

/* Appends the descendants of the processes in `pids`, except for sonde and its descendants. */
void procfs_add_descendants(u32_vec *pids);
