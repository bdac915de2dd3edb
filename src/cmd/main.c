/* The entry point, which dispatches to a subcommand. */
#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/string.h"
#include "cmd/command.h"
#include "cmd/help_markdown.h"

constexpr size_t MAX_EDIT_DISTANCE = 2;

static const struct command *const commands[] = {
	&command_record, &command_report, &command_view,    &command_annotate,	&command_diff,
	&command_top,	 &command_stat,	  &command_list,    &command_info,	&command_script,
	&command_dump,	 &command_export, &command_archive, &command_symbolize, nullptr,
};

static const struct command program = {
	.name = "sonde",
	.summary = "A sampling call-graph profiler for Linux",
	.usage = "COMMAND [OPTION...]",
	.examples = "  sonde record -- make -j8\n"
		    "  sonde report\n"
		    "  sonde view",
};

static void print_help(FILE *out)
{
	fprintf(out, "Usage: %s %s\n%s.\n\n", program.name, program.usage, program.summary);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-11s%s\n", (*command)->name, (*command)->summary);
	fprintf(out, "\n'sonde COMMAND --help' lists a command's options.\n\nExamples:\n%s\n",
		program.examples);
}

/* Returns the name of the command that `unknown_name` most likely means, or nullptr. */
static const char *find_similar_command(const char *unknown_name)
{
	/* Commands of OProfile and perf, with their equivalents. */
	static const struct {
		const char *foreign_name, *sonde_name;
	} equivalents[] = {
		{ "operf", "record" },	    { "opreport", "report" }, { "opannotate", "annotate" },
		{ "oparchive", "archive" }, { "ocount", "stat" },     { "ophelp", "list" },
		{ "opgprof", "export" },    { "evlist", "info" },     { "flamegraph", "view" },
	};
	const char *best_name = nullptr;
	size_t min_distance = MAX_EDIT_DISTANCE + 1;

	for (size_t i = 0; i < ARRAY_SIZE(equivalents); i++) {
		if (strcmp(unknown_name, equivalents[i].foreign_name) == 0)
			return equivalents[i].sonde_name;
	}
	for (const struct command *const *command = commands; *command; command++) {
		const char *name = (*command)->name;
		bool is_prefix = *unknown_name && string_starts_with(name, unknown_name);
		size_t distance = is_prefix ? 0 : string_get_edit_distance(unknown_name, name);

		if (distance < min_distance) {
			min_distance = distance;
			best_name = name;
		}
	}
	return best_name;
}

static int report_unknown_command(const char *name)
{
	const char *suggestion = find_similar_command(name);

	if (suggestion)
		log_error("unknown command '%s'\nDid you mean 'sonde %s'?", name, suggestion);
	else
		log_error("unknown command '%s'\nTry 'sonde --help'.", name);
	return EXIT_USAGE;
}

static int dispatch_command(int argc, char **argv)
{
	if (argc < 1) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[0], "help") && argc > 1)
		return dispatch_command(2, (char *[]){ argv[1], "--help", nullptr });
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[0], HELP_MARKDOWN_ARGUMENT)) {
		help_markdown_print_program(stdout, &program, commands);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "version")) {
		puts("sonde " SONDE_VERSION);
		return EXIT_SUCCESS;
	}
	for (const struct command *const *command = commands; *command; command++) {
		if (strcmp(argv[0], (*command)->name) != 0)
			continue;
		/* child_process_prepare() installs it after saving the inherited disposition. */
		if (!(*command)->runs_program)
			file_install_sigbus_handler();
		return (*command)->run(argc, argv);
	}
	return report_unknown_command(argv[0]);
}

/*
 * Occupies any closed standard descriptor. Otherwise an output file could become descriptor 2 and
 * receive error messages. O_CLOEXEC leaves the descriptor closed for the profiled command.
 */
static void reserve_standard_fds(void)
{
	int null_fd;

	do
		null_fd = open("/dev/null", O_PATH | O_CLOEXEC);
	while (null_fd >= 0 && null_fd <= STDERR_FILENO);
	close_and_reset_fd(&null_fd);
}

int main(int argc, char **argv)
{
	AUTO_FREE char *stdout_buffer = xmalloc(OUTPUT_BUFFER_SIZE);

	reserve_standard_fds();

	setvbuf(stdout, stdout_buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, OUTPUT_BUFFER_SIZE);

	locale_t utf8_locale = string_acquire_utf8_locale();
	int status = dispatch_command(argc - 1, argv + 1);
	bool has_write_failed = fflush(stdout) || ferror(stdout);
	struct error *error = has_write_failed
				      ? error_from_errno(errno, "cannot write to standard output")
				      : nullptr;

	string_release_utf8_locale(utf8_locale);
	setvbuf(stdout, nullptr, _IONBF, 0); /* `stdout_buffer` is freed on return. */
	return command_report_error(error) ?: status;
}
