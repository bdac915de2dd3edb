/* Keeps what a command writes to the terminal while the TUI occupies it. */
#pragma once

#include <pthread.h>
#include <stdio.h>

#include "base/error.h"

struct captured_output {
	/* The replacements for the command's standard streams, or -1 for one that is no terminal.
	 */
	int stream_fds[3];

	int master_fd, slave_fd, null_fd;
	/* An eventfd that ends the thread. */
	int stop_fd;
	FILE *file;
	pthread_t thread;
	bool is_started;
};

/*
 * Opens a pseudo-terminal for the command's output, so that the command still writes to a terminal.
 * Its input is /dev/null, because the keys belong to the TUI. Close `output` even after an error.
 */
[[nodiscard]] struct error *captured_output_open(struct captured_output *output);

/* Starts the thread that copies the output to a temporary file. */
void captured_output_start(struct captured_output *output);

/* Writes the captured output to standard output. Call this after the command has exited. */
void captured_output_close(struct captured_output *output);
