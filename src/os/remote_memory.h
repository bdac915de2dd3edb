/* Reads the memory of another process, which requires the permission to ptrace that process. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * Reads up to `size` bytes at `address` in the process of thread `tid` into `buffer`, and sets
 * `*ret_size` to the number of bytes read. The read ends before the first unreadable page, and
 * fails only if no byte is readable. The process keeps running.
 */
[[nodiscard]] struct error *remote_memory_read(pid_t tid, uint64_t address, void *buffer,
					       size_t size, size_t *ret_size);
