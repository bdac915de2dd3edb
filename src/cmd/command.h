/* The interface of a subcommand. Each one defines a `struct command`, which main.c lists. */
#pragma once

#include "base/error.h"

constexpr int EXIT_USAGE = 2;
constexpr size_t OUTPUT_BUFFER_SIZE = 256 * KIB;

struct command {
	const char *name;
	/* A one-line description without a final period. */
	const char *summary;
	/* The synopsis of the operands, one form per line, or nullptr if there are none. */
	const char *usage;
	/* Example command lines, each indented by two spaces. */
	const char *examples;
	/* Whether the operands are a command line, so that options end at the first operand. */
	bool runs_program;
	/* Runs the command, whose name is `argv[0]`, and returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command command_annotate, command_archive, command_diff, command_dump,
	command_export, command_info, command_list, command_record, command_report, command_script,
	command_stat, command_symbolize, command_top, command_view;

/* Prints and frees `error`, which may be nullptr, and returns the corresponding exit status. */
int command_report_error(struct error *error);
