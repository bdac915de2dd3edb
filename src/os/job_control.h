/*
 * Keeps sonde and its command one job for the shell.
 *
 * A shell makes the first process of a job the leader of a new process group. Without sonde, the
 * command's setpgid(0, 0) would then change nothing. Under sonde it creates a second group, called
 * the command's group here, which needs the signals and the terminal that the job's group gets.
 */
#pragma once

#include "os/group_monitor.h"

/* The one-byte messages to a display that occupies the terminal. */
enum job_event : uint8_t {
	JOB_EVENT_RESIZED,
	/* The display restores the terminal, and then replies with one byte. */
	JOB_EVENT_STOPPING,
	JOB_EVENT_CONTINUED,
};

struct job {
	pid_t command_pid;
	/* A socket that receives each job_event, or -1. */
	int display_fd;
	/* The command's group was the terminal's foreground group when the command last stopped. */
	bool had_terminal;
};

void job_notify_display(const struct job *job, enum job_event event);

/* Sends a signal that the job's group has received to the command's group, if there is one. */
void job_forward_group_signal(const struct job *job, int signal_number);

/*
 * Stops sonde with `signal_number`, which has stopped the command, so that the shell sees a stopped
 * job. Returns when sonde or the command has been continued.
 */
void job_handle_command_stop(struct job *job, int signal_number,
			     const struct group_monitor *monitor);

/* Returns the terminal to the job's group if the command's group has it. */
void job_handle_command_exit(const struct job *job);
