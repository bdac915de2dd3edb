/* Turns sonde's signals into records on a signalfd, and restores the inherited state in a child. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

/* The state that sonde inherited, and that the command inherits in turn. */
struct signal_state {
	sigset_t mask;
	sighandler_t sigchld_handler, sigbus_handler;
};

/*
 * Saves the current state in `ret_original` and blocks `signals` for the rest of sonde's life, so
 * that none can interrupt its output or change its exit status. Call this once, before starting any
 * thread. It also installs the handler of file_install_sigbus_handler().
 */
void signal_state_block(const sigset_t *signals, struct signal_state *ret_original);

/* Restores `original` in a child that is about to exec. */
void signal_state_restore(const struct signal_state *original);

/* Reads the next signal from the non-blocking `signal_fd`. Returns false if none is pending. */
bool signal_state_read_signal(int signal_fd, struct signalfd_siginfo *ret);

/*
 * Raises `signal_number` with its default action, even if it is blocked or ignored. For a stop
 * signal, this returns when sonde has been continued.
 */
void signal_state_raise_default(int signal_number);
