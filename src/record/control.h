/* Receives the commands of perf's --control protocol: enable, disable, ping and stop. */
#pragma once

#include "base/error.h"

enum control_command { CONTROL_NONE, CONTROL_ENABLE, CONTROL_DISABLE, CONTROL_PING, CONTROL_STOP };

struct control {
	/* Each descriptor is -1 if it is not open. */
	int command_fd, ack_fd;
	/* The incomplete line. Excess characters are discarded. */
	char line[32];
	size_t line_length;
};

/*
 * Opens the channels in `spec`: "fifo:PATH[,ACK_PATH]" or "fd:N[,ACK_N]". With a `spec` of nullptr,
 * and after an error, `control` has no channel. Call this before forking the command, which must
 * not inherit a read-only N or a write-only ACK_N.
 */
[[nodiscard]] struct error *control_open(struct control *control, const char *spec);
void control_close(struct control *control);

/* Returns the next command without blocking, or CONTROL_NONE if no complete one is pending. */
enum control_command control_read_command(struct control *control);

/* Writes "ack" to the acknowledgment channel, if there is one. */
void control_acknowledge(const struct control *control);
