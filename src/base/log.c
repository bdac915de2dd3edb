/* Prints diagnostics on standard error. */
#include "base/log.h"

#include <stdio.h>

#include "base/string.h"

/* Prints `message`, which is modified, with `prefix` before its first line. */
static void print_message(const char *prefix, char *message)
{
	for (char *remaining = message; remaining; prefix = "") {
		AUTO_FREE char *line = string_make_printable(strsep(&remaining, "\n"));

		fprintf(stderr, "%s%s\n", prefix, line);
	}
}

void log_info(const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);

	print_message("sonde: ", message);
}

void log_warning(const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);

	print_message("sonde: warning: ", message);
}

void log_error(const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);

	print_message("sonde: ", message);
}
