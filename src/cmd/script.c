/* `sonde script`: prints each sample in the format of `perf script`. */
#include "cmd/input.h"
#include "report/script_writer.h"

static struct error *print_samples(struct input input, const struct script_options *options)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO(script_details_free)
	struct script_details details = { .fields = options->fields.enabled_mask };
	AUTO_VEC(u64_vec) original_row_indexes = {};

	input.original_row_indexes = &original_row_indexes;
	input.import.observer = script_details_get_observer(&details);
	input.import.separate_deferred_callchains = options->cookies;
	if (options->fields.enabled_mask & SCRIPT_FIELD_SRCLINE)
		input.import.detail = RESOLVE_LINES;
	TRY(input_load(&input, profile));
	script_details_finish(&details);
	/* Keep the details aligned with the rows that passed the filter. */
	for (size_t row = 0; details.rows.count && row < original_row_indexes.count; row++)
		details.rows.items[row] = details.rows.items[original_row_indexes.items[row]];
	script_write(stdout, profile, &details, options);
	return nullptr;
}

static int run_script(int argc, char **argv)
{
	AUTO_INPUT struct input input = {};
	struct script_options options = { .fields = script_fields_get_default(),
					  .max_stack = UINT64_MAX };
	AUTO_VEC(string_ref_vec) field_lists = {};
	const struct option_spec specs[] = {
		INPUT_OPTIONS(&input),
		FILTER_OPTIONS(&input),
		OPTION_LIST("fields", 'F', "LIST",
			    "Show these fields, or add and remove some with + and "
			    "-: " SCRIPT_FIELD_NAMES,
			    &field_lists),
		OPTION_FLAG("ns", 0, "Show times in nanoseconds", &options.nanoseconds),
		OPTION_FLAG("header", 0, "Start with comments that describe the recording",
			    &options.header),
		OPTION_NUMBER("max-stack", 0, "N", "Show the N innermost addresses of each stack",
			      &options.max_stack),
		OPTION_FLAG("hide-call-graph", 'G', "Show each sample on one line",
			    &options.hide_stacks),
		OPTION_FLAG("inline", 0,
			    "Show inlined calls in perf.data's frame-pointer callchains too",
			    &options.inline_everywhere),
		OPTION_FLAG("no-merge-callchains", 0,
			    "Show perf.data's deferred callchains separately from their samples",
			    &options.cookies),
		{},
	};

	options_parse(&command_script, specs, argc, argv);
	vec_foreach(field_list, &field_lists) {
		struct error *error = script_fields_parse(&options.fields, *field_list);

		if (error) {
			command_report_error(error);
			return EXIT_USAGE;
		}
	}
	return command_report_error(print_samples(input, &options));
}

const struct command command_script = {
	.name = "script",
	.summary = "Print every sample, as perf script does",
	.examples = "  sonde script -i perf.data | stackcollapse-perf.pl\n"
		    "  sonde script -F tid,time,ip,sym --ns\n"
		    "  sonde script -F +pid,+srcline",
	.run = run_script,
};
