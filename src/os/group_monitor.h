/*
 * A helper process that tells which signals were sent to sonde's whole process group.
 *
 * The kernel gives a signal from kill(PID) and one from kill(-PGID) the same siginfo. The monitor
 * is a member of the group whose pid nobody addresses, so it receives only the second kind.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct group_signal {
	int number;
	pid_t sender_pid;
};

typedef VEC(struct group_signal) group_signal_vec;

struct group_monitor {
	pid_t pid;
	int socket_fd;
};

/*
 * Forks the monitor, which inherits the signal mask: the caller must have blocked all signals. No
 * other thread may hold a lock. The monitor is killed when the calling thread exits.
 */
[[nodiscard]] struct error *group_monitor_start(struct group_monitor *monitor);
/* Kills and reaps the monitor. */
void group_monitor_stop(struct group_monitor *monitor);

/* Waits until each signal that some member of the group has received is pending in all members. */
void group_monitor_synchronize(const struct group_monitor *monitor);

/* Appends to `signals` those that the group has received since the previous call. */
void group_monitor_read_signals(const struct group_monitor *monitor, group_signal_vec *signals);

/*
 * Makes the monitor send SIGCONT to sonde if sonde is stopped and process `pid` is not. This lasts
 * until the next group_monitor_read_signals().
 */
void group_monitor_watch_stopped_process(const struct group_monitor *monitor, pid_t pid);
