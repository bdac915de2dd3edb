/*
 * A thread that forwards to the command each signal that only sonde has received, and that stops
 * sonde when the command stops. It runs until the command exits, whatever the other threads do.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct signal_relay;

/*
 * Starts relaying to the child `command_pid`. All signals must be blocked by signal_state_block().
 * `display_fd` is that of `struct job`. The thread writes to the eventfd `exit_fd` when the child
 * has exited, and the caller must not reap the child before that.
 */
[[nodiscard]] struct error *signal_relay_start(pid_t command_pid, int display_fd, int exit_fd,
					       struct signal_relay **ret);

/* Waits until the child has exited, and frees `relay`. */
void signal_relay_join(struct signal_relay *relay);
