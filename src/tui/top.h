/* The display of `sonde top`, which shows the most recent samples of a running recording. */
#pragma once

#include "base/error.h"

struct top_options {
	uint64_t refresh_interval_ns;
	uint64_t window_ns; /* the maximum age of a displayed sample */
	uint64_t row_limit; /* applies to text output */
	/* The socket on which the TUI receives each `enum job_event` of the command, or -1. */
	int job_event_fd;
};

/*
 * Reads a .sonde stream from `pipe_fd` until it ends, the user quits or the output fails, and sets
 * `*ret_ended` in the first case. Shows the TUI if standard output is a terminal, and otherwise
 * prints a table at each refresh.
 */
[[nodiscard]] struct error *top_run(int pipe_fd, const struct top_options *options,
				    bool *ret_ended);
