/* Implements the export path that `export` and `view` share. */
#include "cmd/export_job.h"

#include "cmd/output_file.h"
#include "export/redact.h"

struct export_call {
	struct export_request request;
	export_fn *write;
};

static struct error *call_exporter(void *context, FILE *out)
{
	struct export_call *call = context;

	return call->write(&call->request, out);
}

struct error *export_job_run(const struct export_job *job, export_fn *write)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};
	struct export_call call = { job->request, write };

	TRY(input_load(&job->input, profile));
	TRY(input_select_event(&job->input, profile, &weights.event));
	redact_profile(profile, job->with_arguments);

	const struct profile_event *event = &profile->events.items[weights.event];
	if (job->request.weight == EXPORT_WEIGHT_TIME && !(event->flags & PROFILE_EVENT_FLAG_TIME))
		return error_create("--weight time needs a clock event such as cpu-clock, not %s",
				    event->name);
	stack_weights_add(&weights, profile);
	call.request.profile = profile;
	call.request.weights = &weights;
	call.request.binaries = input_get_binary_paths(&job->input);

	AUTO_STRING_VEC string_vec input_paths = {};
	struct output_request output = { .path = job->output_path,
					 .is_default_path = job->is_default_output_path,
					 .input_paths = &input_paths };

	input_list_files(&job->input, profile, &input_paths);
	return output_file_write_stream(output, call_exporter, &call);
}
