/* Mirrors the command's stops in sonde, and moves the terminal between their process groups. */
#include "os/job_control.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "os/signal_state.h"

constexpr int DISPLAY_REPLY_TIMEOUT_MS = 2000;

static bool has_command_group(const struct job *job)
{
	return getpgrp() == getpid() && getpgid(job->command_pid) == job->command_pid;
}

static int open_terminal(void)
{
	return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Makes `new_group` the foreground group if `old_group` is. Returns whether it did. */
static bool transfer_terminal(pid_t old_group, pid_t new_group)
{
	AUTO_CLOSE int terminal_fd = open_terminal();

	return tcgetpgrp(terminal_fd) == old_group && tcsetpgrp(terminal_fd, new_group) == 0;
}

static bool is_foreground_group(pid_t group)
{
	AUTO_CLOSE int terminal_fd = open_terminal();

	return tcgetpgrp(terminal_fd) == group;
}

void job_notify_display(const struct job *job, enum job_event event)
{
	struct pollfd reply_poll = { .fd = job->display_fd, .events = POLLIN };
	char reply;

	if (job->display_fd < 0 ||
	    send(job->display_fd, &event, sizeof(event), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return;
	if (event == JOB_EVENT_STOPPING && poll(&reply_poll, 1, DISPLAY_REPLY_TIMEOUT_MS) > 0)
		recv(job->display_fd, &reply, sizeof(reply), 0);
}

void job_forward_group_signal(const struct job *job, int signal_number)
{
	if (!has_command_group(job))
		return;
	if (signal_number == SIGCONT && job->had_terminal)
		transfer_terminal(getpgrp(), job->command_pid);
	killpg(job->command_pid, signal_number);
}

static bool is_signal_pending(int signal_number)
{
	sigset_t pending_signals;

	return sigpending(&pending_signals) == 0 && sigismember(&pending_signals, signal_number);
}

void job_handle_command_stop(struct job *job, int signal_number,
			     const struct group_monitor *monitor)
{
	bool needs_terminal = signal_number == SIGTTIN || signal_number == SIGTTOU;

	if (needs_terminal && has_command_group(job) &&
	    transfer_terminal(getpgrp(), job->command_pid)) {
		killpg(job->command_pid, SIGCONT);
		return;
	}
	job->had_terminal = is_foreground_group(job->command_pid);
	job_notify_display(job, JOB_EVENT_STOPPING);
	/* A stop signal would discard a SIGCONT that has yet to be forwarded. */
	if (!is_signal_pending(SIGCONT)) {
		group_monitor_watch_stopped_process(monitor, job->command_pid);
		signal_state_raise_default(signal_number);
	}
	job_notify_display(job, JOB_EVENT_CONTINUED);

	/* In an orphaned group, only SIGSTOP stops. The command's group is never orphaned. */
	if (signal_number == SIGTSTP && !is_signal_pending(SIGCONT) && has_command_group(job))
		killpg(job->command_pid, SIGCONT);
}

void job_handle_command_exit(const struct job *job)
{
	if (has_command_group(job))
		transfer_terminal(job->command_pid, getpgrp());
}
