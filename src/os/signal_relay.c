/* Matches sonde's signals with those of its process group, and forwards the others. */
#include "os/signal_relay.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/thread_pool.h"
#include "os/job_control.h"
#include "os/signal_state.h"

/*
 * A service manager signals the processes of a service one by one, and timeout(1) signals its child
 * before its group. A termination request waits this long for its copy to reach the monitor.
 */
constexpr int TERMINATION_GRACE_PERIOD_MS = 20;

typedef VEC(struct signalfd_siginfo) siginfo_vec;

struct signal_relay {
	pthread_t thread;
	int signal_fd, exit_fd;
	struct job job;
	struct group_monitor monitor;
	/* The monitor's signals whose copies sonde may not have processed yet, oldest first. */
	group_signal_vec group_signals;

	/* Posted when the thread has started the monitor, or has set `start_error`. */
	sem_t started;
	struct error *start_error;
};

/*
 * Returns whether `info` is sonde's copy of a group signal. A real-time signal is queued, so it
 * consumes one entry. Pending standard signals coalesce, so one entry can stand for several copies.
 */
static bool match_group_signal(struct signal_relay *relay, const struct signalfd_siginfo *info)
{
	vec_foreach(signal, &relay->group_signals) {
		if (signal->number != (int)info->ssi_signo)
			continue;
		if (signal->number < SIGRTMIN)
			return true;
		if (signal->sender_pid == (pid_t)info->ssi_pid) {
			signal->number = 0;
			return true;
		}
	}
	return false;
}

static bool is_termination_request(int signal_number)
{
	return signal_number == SIGTERM || signal_number == SIGINT || signal_number == SIGHUP ||
	       signal_number == SIGQUIT;
}

static bool is_group_signal(struct signal_relay *relay, const struct signalfd_siginfo *info)
{
	if (match_group_signal(relay, info))
		return true;
	if (!is_termination_request(info->ssi_signo) || info->ssi_code != SI_USER)
		return false;
	poll(nullptr, 0, TERMINATION_GRACE_PERIOD_MS);
	group_monitor_read_signals(&relay->monitor, &relay->group_signals);
	return match_group_signal(relay, info);
}

/* Returns whether `info` reports on sonde's own children or CPU limit, or is the monitor's wakeup.
 */
static bool is_internal_signal(const struct signal_relay *relay,
			       const struct signalfd_siginfo *info)
{
	if (info->ssi_code > SI_USER)
		return info->ssi_signo == SIGCHLD || info->ssi_signo == SIGXCPU;
	return (pid_t)info->ssi_pid == relay->monitor.pid;
}

/*
 * SIGCONT discards the pending stop signals and vice versa, also in the monitor. Returns whether
 * this has happened to `signal_number` since sonde read it.
 */
static bool is_superseded(int signal_number)
{
	sigset_t pending;

	sigpending(&pending);
	if (signal_number == SIGCONT)
		return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) ||
		       sigismember(&pending, SIGTTOU);
	return (signal_number == SIGTSTP || signal_number == SIGTTIN || signal_number == SIGTTOU) &&
	       sigismember(&pending, SIGCONT);
}

/* Only sigqueue()'s kind of signal can keep its sender and value. */
static void forward_signal(pid_t pid, const struct signalfd_siginfo *info)
{
	siginfo_t queued = { .si_signo = info->ssi_signo, .si_code = SI_QUEUE };

	queued.si_pid = info->ssi_pid;
	queued.si_uid = info->ssi_uid;
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the value is opaque, and never dereferenced.
	queued.si_ptr = (void *)(uintptr_t)info->ssi_ptr;
	if (info->ssi_code == SI_QUEUE)
		syscall(SYS_rt_sigqueueinfo, pid, queued.si_signo, &queued);
	else
		kill(pid, queued.si_signo);
}

static void relay_signal(struct signal_relay *relay, const struct signalfd_siginfo *info)
{
	pid_t command_pid = relay->job.command_pid;

	if (info->ssi_signo == SIGWINCH)
		job_notify_display(&relay->job, JOB_EVENT_RESIZED);
	if (is_internal_signal(relay, info))
		return;
	if (is_group_signal(relay, info))
		job_forward_group_signal(&relay->job, info->ssi_signo);
	else if ((pid_t)info->ssi_pid != command_pid && !is_superseded(info->ssi_signo))
		forward_signal(command_pid, info);
}

static siginfo_vec read_own_signals(const struct signal_relay *relay)
{
	siginfo_vec signals = {};
	struct signalfd_siginfo info;

	group_monitor_synchronize(&relay->monitor);
	while (signal_state_read_signal(relay->signal_fd, &info))
		vec_push(&signals, info);
	group_monitor_synchronize(&relay->monitor);
	return signals;
}

/*
 * Runs one round, which reads sonde's signals and then the monitor's. The monitor's copy of a group
 * signal is therefore read in the same round as sonde's or in the round before, and expires after
 * that. Returns false if no signal was pending.
 */
static bool relay_pending_signals(struct signal_relay *relay)
{
	AUTO_VEC(siginfo_vec) own_signals = read_own_signals(relay);
	group_signal_vec *group_signals = &relay->group_signals;
	size_t expiring_count = group_signals->count;

	if (own_signals.count)
		group_monitor_read_signals(&relay->monitor, group_signals);
	vec_foreach(info, &own_signals)
		relay_signal(relay, info);
	group_signals->count -= expiring_count;
	if (expiring_count)
		memmove(group_signals->items, group_signals->items + expiring_count,
			group_signals->count * sizeof(*group_signals->items));
	return own_signals.count > 0;
}

/* Returns the command's pending state change of the kinds in `options`. Its si_pid is 0 if none. */
static siginfo_t poll_command_state(const struct signal_relay *relay, int options)
{
	siginfo_t info = {};

	waitid(P_PID, relay->job.command_pid, &info, options | WNOHANG);
	return info;
}

/* The command's state is read after every round, so that a stream of signals cannot hide it. */
static void relay_until_exit(struct signal_relay *relay)
{
	while (!poll_command_state(relay, WEXITED | WNOWAIT).si_pid) {
		bool had_signals = relay_pending_signals(relay);
		siginfo_t stop = poll_command_state(relay, WSTOPPED);

		if (stop.si_pid)
			job_handle_command_stop(&relay->job, stop.si_status, &relay->monitor);
		else if (!had_signals)
			poll(&(struct pollfd){ .fd = relay->signal_fd, .events = POLLIN }, 1, -1);
	}
	job_handle_command_exit(&relay->job);
}

/* This thread forks the monitor, so that the command is the only child of sonde's main thread. */
static void *run_relay_thread(void *argument)
{
	struct signal_relay *relay = argument;
	sigset_t all_signals;

	sigfillset(&all_signals);
	pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);

	struct error *error = group_monitor_start(&relay->monitor);
	relay->start_error = error;
	sem_post(&relay->started);
	if (error)
		return nullptr;
	relay_until_exit(relay);
	eventfd_write(relay->exit_fd, 1);
	group_monitor_stop(&relay->monitor);
	return nullptr;
}

/* Once a second thread shares the descriptor table, each growth waits for an RCU grace period. */
static void expand_fd_table(int open_fd)
{
	constexpr int MAX_FD_BELOW_DEFAULT_LIMIT = 1023;
	int high_fd = fcntl(open_fd, F_DUPFD_CLOEXEC, MAX_FD_BELOW_DEFAULT_LIMIT);

	close_and_reset_fd(&high_fd);
}

struct error *signal_relay_start(pid_t command_pid, int display_fd, int exit_fd,
				 struct signal_relay **ret)
{
	sigset_t all_signals;

	sigfillset(&all_signals);

	int signal_fd = signalfd(-1, &all_signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signal_fd < 0)
		return error_from_errno(errno, "cannot create a signalfd");
	expand_fd_table(signal_fd);

	struct signal_relay *relay = xmalloc(sizeof(*relay));
	*relay = (struct signal_relay){
		.signal_fd = signal_fd,
		.exit_fd = exit_fd,
		.job = { .command_pid = command_pid, .display_fd = display_fd },
	};
	sem_init(&relay->started, false, 0);
	relay->thread = thread_start("sonde-signals", run_relay_thread, relay);
	TEMP_FAILURE_RETRY(sem_wait(&relay->started));

	struct error *error = relay->start_error;
	if (error)
		signal_relay_join(relay);
	else
		*ret = relay;
	return error;
}

void signal_relay_join(struct signal_relay *relay)
{
	pthread_join(relay->thread, nullptr);
	sem_destroy(&relay->started);
	vec_free(&relay->group_signals);
	close(relay->signal_fd);
	free(relay);
}
