/* Converts a command's error into a message and an exit status. */
#include "cmd/command.h"

#include <errno.h>
#include <stdlib.h>

#include "base/log.h"

int command_report_error(struct error *error)
{
	if (!error)
		return EXIT_SUCCESS;

	/* EPIPE is not a failure: a consumer such as `head` closes the pipe when it has enough. */
	bool is_pipe_closed = error->errno_value == EPIPE;
	if (!is_pipe_closed)
		log_error("%s", error->message);
	error_free(error);
	return is_pipe_closed ? EXIT_SUCCESS : EXIT_FAILURE;
}
