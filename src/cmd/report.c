/* `sonde report`: prints a profile as a table, call graph or tree, or opens the TUI. */
#include "analysis/profile_quality.h"
#include "analysis/programs.h"
#include "cmd/output_file.h"
#include "cmd/report_options.h"
#include "report/callgraph_view.h"
#include "report/heading.h"
#include "report/tree_view.h"
#include "tui/tui.h"

/* Redirects stdout to the file of -o, if any. `profile` may be nullptr. */
static struct error *open_output(struct output_file *file, const char *path,
				 const struct input *input, const struct profile *profile)
{
	AUTO_STRING_VEC string_vec input_paths = {};

	if (!path)
		return nullptr;
	input_list_files(input, profile, &input_paths);
	return output_file_open_as_stdout(
		file, (struct output_request){ .path = path, .input_paths = &input_paths });
}

/*
 * Prints the heading and `quality_summary`. Machine-readable output gets no heading, and the
 * summary goes to standard error.
 */
static void print_heading(const struct report_options *options, const struct profile *profile,
			  const struct stack_weights *weights, const char *quality_summary)
{
	if (options->view == REPORT_VIEW_CSV || options->json || options->flat.no_header) {
		fputs(quality_summary, stderr);
		return;
	}
	heading_print_event(stdout, profile, weights);
	printf("%s%s", quality_summary, weights->total.sample_count ? "\n" : "");
}

/* Prints the tree or call graph. `source->weights` is the denominator of the percentages. */
static void print_graph(const struct report_options *options, const struct group_source *source,
			const struct stack_weights *weights)
{
	AUTO_FREE bool *is_symbol_visible =
		flat_report_find_visible_symbols(&options->flat, source);
	struct graph_options graph = {
		.threshold = options->flat.threshold,
		.limit = options->flat.limit,
		.is_symbol_visible = is_symbol_visible,
		.total_weights = source->weights,
		.global_percent = options->global_percent,
		.inverted = options->inverted,
		.long_filenames = options->flat.full_paths,
		.json = options->json,
	};

	if (options->view == REPORT_VIEW_TREE)
		tree_print(stdout, source->profile, weights, source->symbols, &graph);
	else
		callgraph_print(stdout, source->profile, weights, source->symbols, &graph);
}

static void print_flat_json(const struct report_options *options, const struct group_source *source,
			    const struct stack_weights *weights, const char *quality_summary)
{
	struct json_writer json = report_begin_json(stdout, source->profile, weights);

	json_write_multiline_string(&json, "verdict", quality_summary);
	flat_report_write_json(&json, &options->flat, source);
	json_end_document(&json);
}

static void report_event(const struct report_options *options, struct group_source source,
			 uint32_t event)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = { .event = event };

	stack_weights_add(&weights, source.profile);

	struct stack_weights total_weights = weights;
	struct profile_quality quality = profile_quality_compute(source.profile, &weights);
	AUTO_FREE char *quality_summary = quality_summary_format(&quality);

	if (options->global_percent)
		stack_weights_include_filtered(&total_weights, source.profile);
	source.weights = &total_weights;
	if (options->view == REPORT_VIEW_FLAT && options->json) {
		print_flat_json(options, &source, &weights, quality_summary);
		return;
	}
	print_heading(options, source.profile, &weights, quality_summary);
	if (options->view == REPORT_VIEW_CSV)
		flat_report_print_csv(stdout, &options->flat, &source);
	else if (options->view != REPORT_VIEW_FLAT && (quality.stored_count || options->json))
		print_graph(options, &source, &weights);
	else if (quality.stored_count)
		flat_report_print(stdout, &options->flat, &source);
}

/* Reports each event that has samples, and returns whether there was one. */
static bool report_each_event(const struct report_options *options, struct group_source source)
{
	AUTO_FREE struct sample_totals *totals = sample_totals_compute_by_event(source.profile);
	bool has_reported = false;

	for (uint32_t event = 0; event < source.profile->events.count; event++) {
		if (!totals[event].sample_count &&
		    !profile_count_off_cpu_events(source.profile, event))
			continue;
		if (has_reported)
			putchar('\n');
		report_event(options, source, event);
		has_reported = true;
	}
	return has_reported;
}

static struct error *open_tui(const struct report_options *options, const struct profile *profile,
			      const struct display_symbol_table *symbols, uint32_t event)
{
	struct binary_paths paths = input_get_binary_paths(&options->input);

	return tui_run((struct tui_input){
		.profile = profile,
		.symbols = symbols,
		.event = event,
		.global_percent = options->global_percent,
		.paths = { .symfs = paths.symfs, .image_path = paths.image_path },
	});
}

static struct error *report_profile(const struct report_options *options)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO(output_file_close) struct output_file output = OUTPUT_FILE_INITIALIZER;
	enum report_view view = options->view;
	bool is_single_event = options->input.event || options->json || view == REPORT_VIEW_CSV ||
			       view == REPORT_VIEW_TUI;
	uint32_t event = 0;

	TRY(input_load(&options->input, profile));
	if (is_single_event || !profile->events.count)
		TRY(input_select_event(&options->input, profile, &event));
	TRY(open_output(&output, options->output_path, &options->input, profile));

	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, options->demangle);
	if (view == REPORT_VIEW_TUI) {
		TRY(open_tui(options, profile, &symbols, event));
		return output_file_commit(&output);
	}

	AUTO_FREE uint32_t *program_by_thread =
		options->flat.grouping.key_mask & BIT(GROUP_KEY_PROGRAM)
			? programs_find_by_thread(profile)
			: nullptr;
	struct group_source source = { .profile = profile,
				       .symbols = &symbols,
				       .program_by_thread = program_by_thread };

	if (is_single_event || !report_each_event(options, source))
		report_event(options, source, event);
	return output_file_commit(&output);
}

static int run_dump(const struct report_options *options)
{
	AUTO_FREE char *default_path =
		xasprintf("%s/perf.data", options->input.session_directory ?: ".");
	const char *path =
		options->input.paths.count ? options->input.paths.items[0] : default_path;
	const struct input input = { .paths = { .items = &path, .count = 1 } };
	AUTO(output_file_close) struct output_file output = OUTPUT_FILE_INITIALIZER;
	char *argv[] = { "dump", "-i", (char *)path, nullptr };
	int status =
		command_report_error(open_output(&output, options->output_path, &input, nullptr));

	if (status == EXIT_SUCCESS)
		status = command_dump.run(ARRAY_SIZE(argv) - 1, argv);
	return status ?: command_report_error(output_file_commit(&output));
}

static int run_report(int argc, char **argv)
{
	AUTO(report_options_free) struct report_options options = {};

	report_options_parse(&options, argc, argv);
	if (options.view == REPORT_VIEW_DUMP)
		return run_dump(&options);
	return command_report_error(report_profile(&options));
}

const struct command command_report = {
	.name = "report",
	.summary = "Show samples by function, call graph or call tree",
	.usage = "[IMAGE...]",
	.examples = "  sonde report\n"
		    "  sonde report --sort comm,dso --time +1,+3\n"
		    "  sonde report --exclude-dependent --demangle=smart --callgraph ./mybinary\n"
		    "  sonde report -i old.sonde --limit 10 --json",
	.run = run_report,
};
