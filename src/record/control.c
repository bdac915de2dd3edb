/* Opens the channels of --control and parses the commands. */
#include "record/control.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/string.h"
#include "base/string_view.h"

static struct error *open_fifo(const char *path, int *ret_fd)
{
	struct stat status;

	/* With O_RDWR, opening a FIFO does not wait for a peer, and reading never returns EOF. */
	*ret_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (*ret_fd < 0 || fstat(*ret_fd, &status))
		return error_from_errno(errno, "--control: cannot open %s", path);
	if (!S_ISFIFO(status.st_mode))
		return error_create("--control: %s is not a FIFO; create one with mkfifo", path);
	return nullptr;
}

/* Duplicates the inherited descriptor `number_text`, which must allow `access_mode`. */
static struct error *open_inherited_fd(const char *number_text, int access_mode, int *ret_fd)
{
	uint64_t number;

	if (!string_view_parse_u64(string_view_from_string(number_text), 10, &number) ||
	    number > INT_MAX)
		return error_create("--control: expected a descriptor number, not '%s'",
				    number_text);

	int fd = (int)number;
	/* A descriptor with FD_CLOEXEC is sonde's own. */
	if (fcntl(fd, F_GETFD) != 0)
		return error_create("--control: descriptor %d is not open", fd);

	int actual_mode = fcntl(fd, F_GETFL) & O_ACCMODE;
	if (actual_mode != O_RDWR && actual_mode != access_mode)
		return error_create("--control: descriptor %d is not open for %s", fd,
				    access_mode == O_RDONLY ? "reading" : "writing");
	*ret_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (*ret_fd < 0)
		return error_from_errno(errno, "--control: cannot duplicate descriptor %d", fd);
	/*
	 * The command can control its own recording through a read-write descriptor. With sonde's
	 * end of a pipe, it could only consume commands or delay the peer's EOF.
	 */
	if (actual_mode != O_RDWR && fd > STDERR_FILENO)
		close(fd);
	return nullptr;
}

/* Opens `name`, which is a path if `is_fifo` and a descriptor number otherwise. */
static struct error *open_channel(const char *name, bool is_fifo, int access_mode, int *ret_fd)
{
	return is_fifo ? open_fifo(name, ret_fd) : open_inherited_fd(name, access_mode, ret_fd);
}

struct error *control_open(struct control *control, const char *spec)
{
	*control = (struct control){ .command_fd = -1, .ack_fd = -1 };
	if (!spec)
		return nullptr;

	bool is_fifo = string_starts_with(spec, "fifo:");
	if (!is_fifo && !string_starts_with(spec, "fd:"))
		return error_create(
			"invalid --control value '%s': expected fifo:PATH[,PATH] or fd:N[,N]",
			spec);

	AUTO_FREE char *names = xstrdup(strchr(spec, ':') + 1);
	char *ack_name = names;
	const char *command_name = strsep(&ack_name, ",");
	struct error *error = open_channel(command_name, is_fifo, O_RDONLY, &control->command_fd);

	if (!error && ack_name)
		error = open_channel(ack_name, is_fifo, O_WRONLY, &control->ack_fd);
	if (error)
		control_close(control);
	return error;
}

void control_close(struct control *control)
{
	close_and_reset_fd(&control->command_fd);
	close_and_reset_fd(&control->ack_fd);
}

static enum control_command parse_command(const char *line)
{
	static const struct {
		const char *name;
		enum control_command command;
	} commands[] = {
		{ "enable", CONTROL_ENABLE },
		{ "disable", CONTROL_DISABLE },
		{ "ping", CONTROL_PING },
		{ "stop", CONTROL_STOP },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(line, commands[i].name) == 0)
			return commands[i].command;
	if (*line)
		log_error("--control: unknown command '%s': expected enable, disable, ping or stop",
			  line);
	return CONTROL_NONE;
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

enum control_command control_read_command(struct control *control)
{
	enum control_command command = CONTROL_NONE;

	while (command == CONTROL_NONE && is_readable(control->command_fd)) {
		char byte;

		if (read(control->command_fd, &byte, 1) != 1) {
			close_and_reset_fd(&control->command_fd);
		} else if (byte == '\n' || byte == '\r' || byte == '\0') {
			control->line[control->line_length] = '\0';
			control->line_length = 0;
			command = parse_command(control->line);
		} else if (control->line_length + 1 < sizeof(control->line)) {
			control->line[control->line_length++] = byte;
		}
	}
	return command;
}

void control_acknowledge(const struct control *control)
{
	static const char reply[] = "ack\n";

	if (control->ack_fd >= 0)
		error_free(file_write_all(control->ack_fd, reply, strlen(reply)));
}
