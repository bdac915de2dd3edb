/* Runs the monitor process, and exchanges messages with it. */
#include "os/group_monitor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "os/procfs.h"

constexpr char PROCESS_NAME[] = "group-monitor";
constexpr int STATE_POLL_INTERVAL_MS = 20;

/* A request is the pid to watch, or this value. The reply to it ends in a zeroed group_signal. */
constexpr pid_t REQUEST_SIGNALS = 0;

static bool wait_until_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

/* Replaces the name and the arguments, so that `pkill sonde` does not look like a group signal. */
static void set_process_name(void)
{
	AUTO_CLOSE int cmdline_fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	AUTO_VEC(byte_vec) cmdline = {};

	prctl(PR_SET_NAME, PROCESS_NAME);
	error_free(file_read_to_end(cmdline_fd, SIZE_MAX, &cmdline));
	/* If sonde was started through ld.so, its argv[0] is not the start of the arguments. */
	if (cmdline.count && strcmp((const char *)cmdline.items, program_invocation_name) == 0) {
		memset(program_invocation_name, 0, cmdline.count);
		memcpy(program_invocation_name, PROCESS_NAME,
		       MIN(strlen(PROCESS_NAME), cmdline.count - 1));
	}
}

static void send_pending_signals(int socket_fd, pid_t sonde_pid)
{
	sigset_t all_signals;
	siginfo_t info;

	sigfillset(&all_signals);
	while (sigtimedwait(&all_signals, &info, &(struct timespec){}) > 0) {
		struct group_signal signal = { info.si_signo, info.si_pid };

		/* This one comes from wait_for_reply(). */
		if (signal.number != SIGCONT || signal.sender_pid != sonde_pid)
			send(socket_fd, &signal, sizeof(signal), MSG_NOSIGNAL);
	}
	send(socket_fd, &(struct group_signal){}, sizeof(struct group_signal), MSG_NOSIGNAL);
}

static bool is_process_stopped(pid_t pid)
{
	struct procfs_status status;

	return procfs_read_status(pid, &status) && (status.state == 'T' || status.state == 't');
}

[[noreturn]] static void run_monitor(int socket_fd, pid_t sonde_pid)
{
	pid_t request;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* A copy of a pipe would delay its EOF. */
	socket_fd = dup2(socket_fd, STDIN_FILENO);
	closefrom(socket_fd + 1);
	set_process_name();
	while (recv(socket_fd, &request, sizeof(request), 0) == sizeof(request)) {
		if (request == REQUEST_SIGNALS) {
			send_pending_signals(socket_fd, sonde_pid);
			continue;
		}
		while (!wait_until_readable(socket_fd, STATE_POLL_INTERVAL_MS))
			if (!is_process_stopped(request) && is_process_stopped(sonde_pid))
				kill(sonde_pid, SIGCONT);
	}
	_exit(EXIT_SUCCESS);
}

struct error *group_monitor_start(struct group_monitor *monitor)
{
	pid_t sonde_pid = getpid();
	int socket_fds[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, socket_fds))
		return error_from_errno(errno, "cannot create a socket pair for %s", PROCESS_NAME);

	AUTO_CLOSE int sonde_end_fd = socket_fds[0];
	AUTO_CLOSE int monitor_end_fd = socket_fds[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_from_errno(errno, "cannot fork %s", PROCESS_NAME);
	if (pid == 0)
		run_monitor(monitor_end_fd, sonde_pid);
	*monitor = (struct group_monitor){ .pid = pid, .socket_fd = MOVE_FD(sonde_end_fd) };
	return nullptr;
}

void group_monitor_stop(struct group_monitor *monitor)
{
	kill(monitor->pid, SIGKILL);
	waitpid(monitor->pid, nullptr, 0);
	close_and_reset_fd(&monitor->socket_fd);
}

void group_monitor_synchronize(const struct group_monitor *monitor)
{
	/*
	 * The kernel signals a group under the read lock of tasklist_lock. This call changes
	 * nothing, but takes the write lock.
	 */
	setpgid(monitor->pid, getpgrp());
}

/* The monitor remains stopped after a SIGSTOP to the group and a SIGCONT to sonde alone. */
static void wait_for_reply(const struct group_monitor *monitor)
{
	while (!wait_until_readable(monitor->socket_fd, STATE_POLL_INTERVAL_MS)) {
		siginfo_t info = {};

		if (waitid(P_PID, monitor->pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid)
			kill(monitor->pid, SIGCONT);
	}
}

static void send_request(const struct group_monitor *monitor, pid_t request)
{
	send(monitor->socket_fd, &request, sizeof(request), MSG_NOSIGNAL);
}

void group_monitor_read_signals(const struct group_monitor *monitor, group_signal_vec *signals)
{
	send_request(monitor, REQUEST_SIGNALS);
	for (;;) {
		struct group_signal signal = {};

		wait_for_reply(monitor);
		if (recv(monitor->socket_fd, &signal, sizeof(signal), 0) <= 0 || !signal.number)
			return;
		vec_push(signals, signal);
	}
}

void group_monitor_watch_stopped_process(const struct group_monitor *monitor, pid_t pid)
{
	send_request(monitor, pid);
}
