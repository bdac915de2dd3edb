/* Saves, changes and restores the signal mask and dispositions. */
#include "os/signal_state.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/file.h"

/*
 * SIGBUS cannot be blocked, because reading a truncated mapping raises it. One that a process sent
 * is therefore queued again as SIGRTMAX, with this value plus its si_code in si_errno.
 */
constexpr int REQUEUED_SIGBUS_ERRNO = 0x5000;

static void handle_sigbus(int signal_number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	if (info->si_code > SI_USER) {
		file_handle_sigbus(signal_number, info, context);
	} else {
		siginfo_t requeued = *info;

		requeued.si_errno = REQUEUED_SIGBUS_ERRNO + info->si_code;
		requeued.si_code = SI_QUEUE;
		syscall(SYS_rt_sigqueueinfo, getpid(), SIGRTMAX, &requeued);
	}
	errno = saved_errno;
}

void signal_state_block(const sigset_t *signals, struct signal_state *ret_original)
{
	struct sigaction sigbus_action = { .sa_sigaction = handle_sigbus,
					   .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t blocked_signals = *signals;

	sigdelset(&blocked_signals, SIGBUS);
	sigprocmask(SIG_BLOCK, &blocked_signals, &ret_original->mask);
	/* The kernel discards a child's exit status while SIGCHLD is ignored. */
	ret_original->sigchld_handler = signal(SIGCHLD, SIG_DFL);
	ret_original->sigbus_handler = signal(SIGBUS, SIG_DFL);
	if (sigismember(signals, SIGBUS))
		sigaction(SIGBUS, &sigbus_action, nullptr);
	else
		file_install_sigbus_handler();
}

void signal_state_restore(const struct signal_state *original)
{
	signal(SIGCHLD, original->sigchld_handler);
	signal(SIGBUS, original->sigbus_handler);
	sigprocmask(SIG_SETMASK, &original->mask, nullptr);
}

bool signal_state_read_signal(int signal_fd, struct signalfd_siginfo *ret)
{
	if (read(signal_fd, ret, sizeof(*ret)) != sizeof(*ret))
		return false;
	if ((int)ret->ssi_signo == SIGRTMAX && ret->ssi_errno) {
		ret->ssi_signo = SIGBUS;
		ret->ssi_code = ret->ssi_errno - REQUEUED_SIGBUS_ERRNO;
		ret->ssi_errno = 0;
	}
	return true;
}

void signal_state_raise_default(int signal_number)
{
	struct sigaction saved_action = {};
	sigset_t mask, saved_mask;

	sigemptyset(&mask);
	sigaddset(&mask, signal_number);
	sigaction(signal_number, &(struct sigaction){ .sa_handler = SIG_DFL }, &saved_action);
	raise(signal_number);
	pthread_sigmask(SIG_UNBLOCK, &mask, &saved_mask);
	pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
	sigaction(signal_number, &saved_action, nullptr);
}
