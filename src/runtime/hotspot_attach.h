/* A client of HotSpot's attach protocol. */
#pragma once

#include "base/error.h"

/*
 * Makes the JVM `pid`, of version 17 or later, write its perf map. `inner_pid` is its pid in its
 * own namespace, and `tmp_fd` its /tmp. This can block for several seconds.
 */
[[nodiscard]] struct error *hotspot_request_perf_map(uint32_t pid, uint32_t inner_pid, int tmp_fd);
