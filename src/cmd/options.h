/* Parses a command line with an option table. */
#pragma once

#include "cmd/command.h"
#include "cmd/option_spec.h"

/*
 * Parses `argv` with `specs`, which ends in a zeroed row, and returns the nullptr-terminated
 * operands. Exits with status 0 after --help, and with EXIT_USAGE after a usage error.
 */
char **options_parse(const struct command *command, const struct option_spec *specs, int argc,
		     char **argv);

/*
 * Parses `text` as a percentage in [min_percent, max_percent] and returns it as a fraction, or 0
 * if `text` is nullptr. Exits with EXIT_USAGE if the value is invalid.
 */
double options_parse_percentage(const struct command *command, const char *option_name,
				const char *text, double min_percent, double max_percent);

/* Prints a usage error that an option table cannot detect, and exits with EXIT_USAGE. */
[[noreturn]] void exit_with_usage_error(const struct command *command, const char *format, ...)
	PRINTF_LIKE(2);
