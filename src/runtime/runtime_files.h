/* Finds and removes the files that a language runtime writes for profilers. */
#pragma once

#include <stdint.h>

/* Returns an O_PATH descriptor of the /tmp that process `pid` sees, or -1. */
int runtime_files_open_tmp(uint32_t pid);

/*
 * Returns whether `tmp_fd` has the perf map of the process whose own view of its pid is
 * `inner_pid`.
 */
bool runtime_files_has_perf_map(int tmp_fd, uint32_t inner_pid);

/*
 * Removes the regular file whose name `format` gives, if it was written at or after
 * `start_realtime_ns`. An older file belongs to an earlier process with the same pid.
 */
[[gnu::format(printf, 3, 4)]] void
runtime_files_remove_if_new(int directory_fd, uint64_t start_realtime_ns, const char *format, ...);
