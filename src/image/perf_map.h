/*
 * Incrementally reads a perf map, whose lines have the form "START SIZE NAME". The lines have no
 * timestamps, so their load times are bounded by the reads and by the file's modification time.
 */
#pragma once

#include "image/jit_function.h"

/* The state of a reader. A zero-initialized reader starts at the beginning of the file. */
struct perf_map {
	uint64_t offset; /* of the first unread line */
	/* The bytes before `offset`. If they change, the file was rewritten from the start. */
	uint8_t tail[128];
	/* The caller sets this to the time at which the previous read, or failed open, started. */
	uint64_t last_read_ns;
	/* The earliest possible time of the write of the last line that was read. */
	uint64_t last_write_ns;
	/* The value of `last_write_ns` before the latest rewrite, or 0 if there was no rewrite. */
	uint64_t previous_snapshot_ns;
	/* There is evidence that the runtime writes some lines after their code has started. */
	bool is_buffered;
};

/* Calls `handle_function` for each unread line. The name is valid only during that call. */
void perf_map_read(struct perf_map *map, int map_fd, jit_function_fn *handle_function,
		   void *context);
