/* Prints help as Markdown, from which packaging/manual builds the man pages. */
#pragma once

#include <stdio.h>

#include "cmd/command.h"
#include "cmd/option_spec.h"

/* The undocumented argument that selects this output, as in `sonde record --help=markdown`. */
#define HELP_MARKDOWN_ARGUMENT "--help=markdown"

/* Prints the name, synopsis, options and examples of `command`. `specs` ends in a zeroed row. */
void help_markdown_print_command(FILE *out, const struct command *command,
				 const struct option_spec *specs);

/* Prints the page of `program`, which lists the nullptr-terminated `commands`. */
void help_markdown_print_program(FILE *out, const struct command *program,
				 const struct command *const *commands);
