/* Runs the user's command transparently, with sonde's streams, signal state and exit status. */
#pragma once

#include <sys/resource.h>

#include "base/error.h"
#include "os/signal_state.h"

constexpr int EXIT_SONDE_FAILED = 125;
constexpr int EXIT_CANNOT_RUN = 126;
constexpr int EXIT_NOT_FOUND = 127;

struct environment_variable {
	const char *name;
	const char *value;
	/*
	 * If true, the user's value is appended to `value`, so that the user's options take
	 * precedence. If false, `value` applies only if the user has not set the variable.
	 */
	bool is_list;
};

/* How the command ended. A zeroed status means success. */
struct child_status {
	int wait_status; /* as waitpid() returns it */
	int exec_errno;	 /* 0 unless execvp() failed */
	/* From wait4(): the command and the descendants that it waited for. Zero until reaped. */
	struct rusage usage;
};

/* How the command shares the terminal with a full-screen display. */
struct child_display {
	/* Three descriptors that replace the standard streams. -1 keeps a stream. */
	const int *stream_fds;
	/* A socket that receives each `enum job_event`. */
	int event_fd;
};

struct child_options {
	/* May be empty. */
	char **argv;
	/* Added to the command's environment. It is nullptr or ends in a zeroed item. */
	const struct environment_variable *variables;
	/* May be nullptr. */
	const struct child_display *display;
};

/* Callers may read `signal_fd` and `status`. The other members are private. */
struct child_process {
	/* Becomes readable when the command has exited or, without one, when a signal is pending.
	 */
	int signal_fd;
	struct child_status status;

	/* nullptr if there is no command, in which case only signals are monitored. */
	const char *program;
	/* 0 once the child has been reaped. */
	pid_t pid;
	/* One byte on this socket lets the child exec. A failed exec replies with errno. */
	int exec_sync_fd;
	struct signal_relay *relay;
	bool was_prepared;
	/* The state from before the first child_process_prepare(), which the command inherits. */
	struct signal_state original_signals;
};

/*
 * Forks a child that blocks until child_process_start(), and then executes the command. From now
 * until sonde exits, no signal that can be caught affects sonde itself. Call this before starting
 * any thread. `child` is zeroed, or has been closed after an earlier run of the same command. Close
 * it even after an error.
 */
[[nodiscard]] struct error *child_process_prepare(struct child_process *child,
						  const struct child_options *options);

/* Lets the child exec, and waits until the exec has succeeded or failed. */
[[nodiscard]] struct error *child_process_start(struct child_process *child);

/*
 * Closes sonde's copies of the pipes and sockets that the command has inherited, so that their
 * peers see when the command closes them. Standard error stays, and with `keeps_stdout` standard
 * output. A descriptor without FD_CLOEXEC counts as inherited, so call this before a library such
 * as libcurl opens sockets.
 */
void child_process_release_pipes(const struct child_process *child, bool keeps_stdout);

static inline bool child_process_has_command(const struct child_process *child)
{
	return child->program != nullptr;
}

/* Returns the child's pid, or 0 if there is no command or the child has been reaped. */
static inline pid_t child_process_get_pid(const struct child_process *child)
{
	return child->pid;
}

/* Reaps the command if it has exited, and returns whether it has. */
bool child_process_try_reap(struct child_process *child);

/* Returns whether the command has been executed and has not exited. */
bool child_process_is_running(struct child_process *child);

/* Returns the number of the next pending signal, or 0. Use this if there is no command. */
int child_process_read_signal(struct child_process *child);

/*
 * Waits for the command to exit. A child that was never started exits without executing the
 * command. `child` may be zeroed. `child->status` stays valid.
 */
void child_process_close(struct child_process *child);

/*
 * Returns the exit status that sonde must use for `status`. If a signal terminated the command,
 * this raises the same signal in sonde.
 */
int child_process_propagate_status(struct child_status status);
