/* Forks the user's command, delays its exec and collects its status. */
#include "os/child_process.h"

#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "os/procfs.h"
#include "os/signal_relay.h"

/* Shells report termination by signal N as this value plus N. */
constexpr int SIGNAL_EXIT_STATUS_BASE = 128;

/* Returns the signals that control a run without a command. */
static sigset_t get_control_signals(void)
{
	static const int numbers[] = {
		SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM
	};
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&signals, numbers[i]);
	return signals;
}

static void block_signals(struct child_process *child)
{
	sigset_t signals = get_control_signals();

	/* A closed pipe or RLIMIT_FSIZE must fail the write instead of terminating sonde. */
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	if (child_process_has_command(child))
		sigfillset(&signals);
	signal_state_block(&signals, &child->original_signals);
}

static struct error *open_control_signal_fd(struct child_process *child)
{
	sigset_t signals = get_control_signals();

	child->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return child->signal_fd < 0 ? error_from_errno(errno, "cannot create a signalfd") : nullptr;
}

int child_process_read_signal(struct child_process *child)
{
	struct signalfd_siginfo info;

	return signal_state_read_signal(child->signal_fd, &info) ? (int)info.ssi_signo : 0;
}

static void set_environment_variables(const struct environment_variable *variable)
{
	for (; variable && variable->name; variable++) {
		const char *user_value = getenv(variable->name);
		AUTO_FREE char *value = user_value ? xasprintf("%s %s", variable->value, user_value)
						   : xstrdup(variable->value);

		setenv(variable->name, value, variable->is_list);
	}
}

/* Signals stay blocked until the exec, so that the child cannot exit while sonde opens its events.
 */
[[noreturn]] static void wait_and_exec(int exec_sync_fd, const struct child_options *options,
				       const struct signal_state *original_signals)
{
	char start_byte;

	set_environment_variables(options->variables);
	for (int fd = STDIN_FILENO; options->display && fd <= STDERR_FILENO; fd++)
		if (options->display->stream_fds[fd] >= 0)
			dup2(options->display->stream_fds[fd], fd);
	if (TEMP_FAILURE_RETRY(read(exec_sync_fd, &start_byte, 1)) == 1) {
		signal_state_restore(original_signals);
		execvp(options->argv[0], options->argv);
		send(exec_sync_fd, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(EXIT_SONDE_FAILED);
}

static struct error *fork_child(struct child_process *child, const struct child_options *options)
{
	int socket_fds[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_fds))
		return error_from_errno(errno, "cannot create a socket pair to start %s",
					child->program);
	child->exec_sync_fd = socket_fds[0];

	AUTO_CLOSE int child_end_fd = socket_fds[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_from_errno(errno, "cannot fork to start %s", child->program);
	if (pid == 0) {
		close(child->exec_sync_fd);
		wait_and_exec(child_end_fd, options, &child->original_signals);
	}
	child->pid = pid;
	return nullptr;
}

struct error *child_process_prepare(struct child_process *child,
				    const struct child_options *options)
{
	bool is_first_run = !child->was_prepared;

	*child = (struct child_process){ .program = options->argv[0],
					 .exec_sync_fd = -1,
					 .signal_fd = -1,
					 .was_prepared = true,
					 .original_signals = child->original_signals };
	if (is_first_run)
		block_signals(child);
	if (!child_process_has_command(child))
		return open_control_signal_fd(child);

	child->signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (child->signal_fd < 0)
		return error_from_errno(errno, "cannot create an eventfd");
	TRY(fork_child(child, options));
	return signal_relay_start(child->pid, options->display ? options->display->event_fd : -1,
				  child->signal_fd, &child->relay);
}

struct error *child_process_start(struct child_process *child)
{
	AUTO_CLOSE int exec_sync_fd = MOVE_FD(child->exec_sync_fd);
	int *exec_errno = &child->status.exec_errno;

	if (exec_sync_fd < 0 || send(exec_sync_fd, "", 1, MSG_NOSIGNAL) != 1)
		return nullptr;
	/* A successful exec closes the child's end, so the read returns 0. */
	if (TEMP_FAILURE_RETRY(read(exec_sync_fd, exec_errno, sizeof(*exec_errno))) > 0)
		return error_from_errno(*exec_errno, "cannot run %s", child->program);
	return nullptr;
}

/* sonde opens its own descriptors with O_CLOEXEC. */
static bool is_inherited_pipe(int fd)
{
	struct stat status;

	return fcntl(fd, F_GETFD) == 0 && fstat(fd, &status) == 0 &&
	       (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

void child_process_release_pipes(const struct child_process *child, bool keeps_stdout)
{
	if (!child_process_has_command(child))
		return;

	AUTO_VEC(u32_vec) fds = procfs_list_ids("/proc/self/fd");
	AUTO_CLOSE int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

	vec_foreach(fd, &fds) {
		bool is_kept = *fd == STDERR_FILENO || (*fd == STDOUT_FILENO && keeps_stdout);

		/* The number stays in use, so that no output file becomes a standard stream. */
		if (!is_kept && is_inherited_pipe(*fd))
			dup3(null_fd, *fd, O_CLOEXEC);
	}
}

static void reap_child(struct child_process *child)
{
	TEMP_FAILURE_RETRY(wait4(child->pid, &child->status.wait_status, 0, &child->status.usage));
	child->pid = 0;
}

bool child_process_try_reap(struct child_process *child)
{
	eventfd_t exit_count;

	if (child->pid && eventfd_read(child->signal_fd, &exit_count) == 0)
		reap_child(child);
	return !child->pid;
}

bool child_process_is_running(struct child_process *child)
{
	bool has_exited = child_process_try_reap(child);
	bool was_executed = child->exec_sync_fd < 0 && !child->status.exec_errno;

	return was_executed && !has_exited;
}

void child_process_close(struct child_process *child)
{
	if (!child->was_prepared)
		return;
	close_and_reset_fd(&child->exec_sync_fd);
	if (child->relay)
		signal_relay_join(MOVE_POINTER(child->relay));
	if (child->pid)
		reap_child(child);
	close_and_reset_fd(&child->signal_fd);
}

static void raise_fatal_signal(int signal_number)
{
	fflush(nullptr);
	/* A core dump of sonde could overwrite the command's core file. */
	prctl(PR_SET_DUMPABLE, 0);
	signal_state_raise_default(signal_number);
}

int child_process_propagate_status(struct child_status status)
{
	if (status.exec_errno)
		return status.exec_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (!WIFSIGNALED(status.wait_status))
		return WEXITSTATUS(status.wait_status);
	raise_fatal_signal(WTERMSIG(status.wait_status));
	return SIGNAL_EXIT_STATUS_BASE + WTERMSIG(status.wait_status);
}
