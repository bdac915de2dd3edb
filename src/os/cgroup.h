/* Reads the cgroup v2 hierarchy. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/*
 * Opens a cgroup's directory. `path` starts with /sys/fs/cgroup, or is relative to the root of the
 * hierarchy. The caller closes `*ret_fd`.
 */
[[nodiscard]] struct error *cgroup_open(const char *path, int *ret_fd);

/* Returns the pids in the cgroup `cgroup_fd` and in its descendants. The caller frees the list. */
u32_vec cgroup_list_processes(int cgroup_fd);
