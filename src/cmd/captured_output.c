/* Copies a pseudo-terminal's output to a temporary file, and replays it. */
#include "cmd/captured_output.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/file.h"
#include "base/log.h"
#include "base/thread_pool.h"

constexpr size_t COPY_BUFFER_SIZE = 4 * KIB;
/* More than a pseudo-terminal buffers. It bounds the last copy if a descendant keeps writing. */
constexpr size_t MAX_FINAL_READ_COUNT = 256;

static struct error *open_pseudo_terminal(struct captured_output *output)
{
	constexpr int OPEN_FLAGS = O_RDWR | O_NOCTTY | O_CLOEXEC;
	struct termios modes = {};
	struct winsize size = {};

	output->master_fd = posix_openpt(OPEN_FLAGS | O_NONBLOCK);
	if (output->master_fd >= 0 && unlockpt(output->master_fd) == 0)
		output->slave_fd = ioctl(output->master_fd, TIOCGPTPEER, OPEN_FLAGS);
	if (output->slave_fd < 0 || tcgetattr(output->slave_fd, &modes))
		return error_from_errno(errno, "cannot open a pseudo-terminal for the command");
	/* The real terminal processes the output when it is replayed. */
	modes.c_oflag &= ~OPOST;
	tcsetattr(output->slave_fd, TCSANOW, &modes);
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		ioctl(output->slave_fd, TIOCSWINSZ, &size);
	return nullptr;
}

struct error *captured_output_open(struct captured_output *output)
{
	*output = (struct captured_output){
		.master_fd = -1,
		.slave_fd = -1,
		.null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC),
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.file = tmpfile(),
	};
	if (output->null_fd < 0 || output->stop_fd < 0 || !output->file ||
	    fcntl(fileno(output->file), F_SETFD, FD_CLOEXEC))
		return error_from_errno(errno, "cannot create a file for the command's output");
	TRY(open_pseudo_terminal(output));
	output->stream_fds[STDIN_FILENO] = isatty(STDIN_FILENO) ? output->null_fd : -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		output->stream_fds[fd] = isatty(fd) ? output->slave_fd : -1;
	return nullptr;
}

/* Returns false if no output is pending. */
static bool copy_pending_output(const struct captured_output *output)
{
	char buffer[COPY_BUFFER_SIZE];
	ssize_t size = read(output->master_fd, buffer, sizeof(buffer));

	if (size > 0)
		fwrite(buffer, 1, size, output->file);
	return size > 0;
}

static void *run_copy_thread(void *argument)
{
	const struct captured_output *output = argument;
	struct pollfd poll_fds[] = { { .fd = output->stop_fd, .events = POLLIN },
				     { .fd = output->master_fd, .events = POLLIN } };

	while (!poll_fds[0].revents) {
		poll(poll_fds, ARRAY_SIZE(poll_fds), -1);
		copy_pending_output(output);
	}
	for (size_t count = 0; count < MAX_FINAL_READ_COUNT && copy_pending_output(output); count++)
		;
	return nullptr;
}

void captured_output_start(struct captured_output *output)
{
	output->thread = thread_start("sonde-terminal", run_copy_thread, output);
	output->is_started = true;
}

static void replay_file(FILE *file)
{
	char buffer[COPY_BUFFER_SIZE];

	if (fflush(file) || ferror(file))
		log_warning("the command's output is incomplete: cannot write a temporary file");
	if (fseek(file, 0, SEEK_SET))
		return;
	while (!feof(file) && !ferror(file))
		fwrite(buffer, 1, fread(buffer, 1, sizeof(buffer), file), stdout);
	/* After a hangup the write fails, which must not replace the command's exit status. */
	fflush(stdout);
	clearerr(stdout);
}

void captured_output_close(struct captured_output *output)
{
	if (output->is_started) {
		eventfd_write(output->stop_fd, 1);
		pthread_join(output->thread, nullptr);
		replay_file(output->file);
	}
	if (output->file)
		fclose(output->file);
	close_and_reset_fd(&output->master_fd);
	close_and_reset_fd(&output->slave_fd);
	close_and_reset_fd(&output->null_fd);
	close_and_reset_fd(&output->stop_fd);
}
