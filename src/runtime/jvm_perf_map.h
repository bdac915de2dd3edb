/*
 * The perf map that sonde requests from one running JVM. A request can block for seconds, so it
 * runs on another thread than the one that tracks processes, and each of the two holds a reference.
 */
#pragma once

#include <stdint.h>

struct jvm_perf_map;

/* Returns an object with one reference. `start_realtime_ns` is the start of the recording, or 0. */
[[nodiscard]] struct jvm_perf_map *jvm_perf_map_create(uint32_t pid, uint32_t inner_pid,
						       uint64_t start_realtime_ns);
/* Adds a reference and returns `perf_map`. */
struct jvm_perf_map *jvm_perf_map_get(struct jvm_perf_map *perf_map);
/*
 * Drops a reference, if `perf_map` is not nullptr. The last one removes a file that sonde caused.
 */
void jvm_perf_map_put(struct jvm_perf_map *perf_map);

/*
 * Makes the JVM write its perf map. After a failure, it logs a warning and later calls do nothing.
 * The calls for one object must not overlap.
 */
void jvm_perf_map_update(struct jvm_perf_map *perf_map);
