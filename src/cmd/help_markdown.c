/* Formats commands and option tables as the leading sections of a man page. */
#include "cmd/help_markdown.h"

#include <ctype.h>

/* Prints `text` with the characters that Markdown would interpret escaped. */
static void print_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("\\`*_[]<>", *text))
			putc('\\', out);
		putc(*text, out);
	}
}

/* Prints each line of `lines` after `prefix`. */
static void print_prefixed_lines(FILE *out, const char *prefix, const char *lines)
{
	do {
		int length = (int)strcspn(lines, "\n");

		fprintf(out, "%s%.*s\n", prefix, length, lines);
		lines += length;
		lines += strspn(lines, "\n");
	} while (*lines);
}

static void print_name_section(FILE *out, const char *page_name, const char *summary)
{
	fprintf(out, "# NAME\n\n%s - %c", page_name, tolower((unsigned char)*summary));
	print_escaped(out, summary + 1);
	fputs("\n\n", out);
}

/* Prints the second half of a definition list item. */
static void print_definition(FILE *out, const char *text)
{
	fputs("\n: ", out);
	print_escaped(out, text);
	fputs("\n\n", out);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
	putc('`', out);
	if (spec->short_name)
		fprintf(out, "-%c, ", spec->short_name);
	fprintf(out, "--%s", spec->name);
	if (spec->value_name)
		fprintf(out, "=%s", spec->value_name);
	putc('`', out);
	print_definition(out, spec->help);
}

static void print_examples_section(FILE *out, const char *examples)
{
	fputs("# EXAMPLES\n\n", out);
	/* Examples are indented by two spaces, and a code block needs four. */
	print_prefixed_lines(out, "  ", examples);
}

void help_markdown_print_command(FILE *out, const struct command *command,
				 const struct option_spec *specs)
{
	/* argp adds these options to every command. */
	static const struct option_spec argp_specs[] = {
		{ .name = "help", .short_name = '?', .help = "Print the options and exit" },
		{ .name = "usage", .help = "Print a short usage message and exit" },
	};
	AUTO_FREE char *page_name = xasprintf("sonde-%s", command->name);
	AUTO_FREE char *synopsis_prefix = xasprintf("    sonde %s [OPTION...] ", command->name);

	print_name_section(out, page_name, command->summary);
	fputs("# SYNOPSIS\n\n", out);
	print_prefixed_lines(out, synopsis_prefix, command->usage ?: "");
	fputs("\n# OPTIONS\n\n", out);
	for (const struct option_spec *spec = specs; spec->name; spec++)
		print_option(out, spec);
	for (size_t i = 0; i < ARRAY_SIZE(argp_specs); i++)
		print_option(out, &argp_specs[i]);
	print_examples_section(out, command->examples);
}

void help_markdown_print_program(FILE *out, const struct command *program,
				 const struct command *const *commands)
{
	print_name_section(out, program->name, program->summary);
	fprintf(out, "# SYNOPSIS\n\n    %s %s\n\n# COMMANDS\n\n", program->name, program->usage);
	for (const struct command *const *command = commands; *command; command++) {
		fprintf(out, "`%s`", (*command)->name);
		print_definition(out, (*command)->summary);
	}
	print_examples_section(out, program->examples);
}
