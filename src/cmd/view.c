/* `sonde view`: exports a profile as an HTML page and opens it in a web browser. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>

#include "base/file_location.h"
#include "base/log.h"
#include "base/string.h"
#include "cmd/arguments_option.h"
#include "cmd/export_job.h"
#include "export/html.h"

/* Excludes SSH sessions, where X11 forwarding would start a slow browser on the remote host. */
static bool has_local_display(void)
{
	return !getenv("SSH_CONNECTION") &&
	       (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") || getenv("BROWSER"));
}

/* Returns false if the page went to a device, a pipe or standard output. */
static bool is_page_file(const char *path)
{
	struct stat status, stdout_status;

	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	       (fstat(STDOUT_FILENO, &stdout_status) ||
		!file_status_is_same_file(&status, &stdout_status));
}

static struct error *export_and_open_page(struct export_job *job)
{
	AUTO_FREE char *input_path = input_get_first_path(&job->input);

	for (size_t end = strlen(input_path); end > 1 && input_path[end - 1] == '/';)
		input_path[--end] = '\0';

	AUTO_FREE char *default_output_path = file_name_append_suffix(
		strcmp(input_path, "-") ? path_get_basename(input_path) : "profile", ".html");

	job->is_default_output_path = !job->output_path;
	job->output_path = job->output_path ?: default_output_path;
	TRY(export_job_run(job, export_write_html));
	if (!is_page_file(job->output_path))
		return nullptr;

	AUTO_FREE char *path = realpath(job->output_path, nullptr);
	char *argv[] = { getenv("BROWSER") ?: "xdg-open", path, nullptr };
	pid_t browser_pid;

	if (!path)
		return error_from_errno(errno, "cannot find %s", job->output_path);

	AUTO_FREE char *printable_path = string_make_printable(path);
	puts(printable_path);
	fflush(stdout);
	if (!has_local_display() ||
	    posix_spawnp(&browser_pid, argv[0], nullptr, nullptr, argv, environ))
		log_info("open that file in any browser; it needs nothing else, so you can copy it "
			 "anywhere");
	return nullptr;
}

static int run_view(int argc, char **argv)
{
	AUTO_EXPORT_JOB struct export_job job = {};
	const struct option_spec specs[] = {
		INPUT_OPTIONS(&job.input),
		FILTER_OPTIONS(&job.input),
		EVENT_OPTION(&job.input),
		OPTION_STRING("output", 'o', "FILE",
			      "Write the page to FILE (default: the input's name and .html)",
			      &job.output_path),
		NO_SOURCE_OPTION(&job),
		WITH_ARGUMENTS_OPTION(&job.with_arguments),
		{},
	};

	options_parse(&command_view, specs, argc, argv);
	job.input.import.detail = RESOLVE_LINES;
	return command_report_error(export_and_open_page(&job));
}

const struct command command_view = {
	.name = "view",
	.summary = "Open a profile as a flame graph in the browser",
	.examples = "  sonde view\n  sonde view -i perf.data -o run.html",
	.run = run_view,
};
