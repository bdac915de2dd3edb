/* Loads a profile and writes one of its events with an exporter. */
#pragma once

#include "cmd/input.h"
#include "export/exporter.h"

struct export_job {
	struct input input;
	const char *output_path; /* "-" for standard output */
	bool is_default_output_path;
	bool with_arguments;
	/* The user's options. export_job_run() supplies the profile, weights and binaries. */
	struct export_request request;
};

#define NO_SOURCE_OPTION(job) \
	OPTION_FLAG("no-source", 0, "Omit source code from HTML output", &(job)->request.no_source)

[[nodiscard]] struct error *export_job_run(const struct export_job *job, export_fn *write);

static inline void export_job_free(struct export_job *job)
{
	input_free(&job->input);
}
#define AUTO_EXPORT_JOB AUTO(export_job_free)
