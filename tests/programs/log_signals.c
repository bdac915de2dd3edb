/*
 * usage: log_signals [own-group]
 * Prints "ready PID", and then the number and the value of each signal that it receives. A number
 * on an input line sends that signal to the process group, and EOF exits.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

int main(int argc, char **)
{
	sigset_t all_signals;

	if (argc > 1)
		setpgid(0, 0);
	sigfillset(&all_signals);
	sigprocmask(SIG_BLOCK, &all_signals, nullptr);
	setvbuf(stdin, nullptr, _IONBF, 0);

	struct pollfd poll_fds[] = { { .fd = signalfd(-1, &all_signals, 0), .events = POLLIN },
				     { .fd = STDIN_FILENO, .events = POLLIN } };

	dprintf(STDOUT_FILENO, "ready %d\n", getpid());
	while (poll(poll_fds, 2, -1) > 0) {
		struct signalfd_siginfo info;
		char line[16];

		if (poll_fds[0].revents && read(poll_fds[0].fd, &info, sizeof(info)) > 0)
			dprintf(STDOUT_FILENO, "%u %d\n", info.ssi_signo, info.ssi_int);
		else if (!fgets(line, sizeof(line), stdin))
			return EXIT_SUCCESS;
		else
			kill(0, (int)strtol(line, nullptr, 10));
	}
	return EXIT_FAILURE;
}
