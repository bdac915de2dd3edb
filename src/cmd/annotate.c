/* `sonde annotate`: shows samples by source line and by instruction. */
#include "base/log.h"
#include "base/sort.h"
#include "base/string.h"
#include "cmd/input.h"
#include "report/annotation_view.h"
#include "report/graph.h"
#include "report/heading.h"

constexpr size_t DEFAULT_FUNCTION_COUNT = 5;
constexpr double DEFAULT_THRESHOLD = 0.01;

struct annotate_options {
	struct input input;
	struct annotation_paths paths;
	string_ref_vec symbol_names;
	const char *threshold_text;
	double threshold; /* a fraction of the total weight */
	bool show_source, show_assembly, json, stdio;
};

static void free_annotate_options(struct annotate_options *options)
{
	input_free(&options->input);
	vec_free(&options->symbol_names);
}

struct annotate_job {
	const struct annotate_options *options;
	const struct profile *profile;
	const struct stack_weights *weights;
	const struct display_symbol_table *symbols;
	u32_vec selected_symbols;
};

/*
 * Selects the functions with the highest self weight. Samples are attributed to the containing,
 * non-inlined function, so that its listing includes the calls inlined into it.
 */
static void select_hottest_symbols(struct annotate_job *job)
{
	const struct profile_symbols *profile_symbols = job->profile->symbols;
	size_t symbol_count = job->symbols->entries.count;
	size_t limit = job->options->threshold_text ? SIZE_MAX : DEFAULT_FUNCTION_COUNT;
	AUTO_FREE struct sample_totals *self_by_symbol =
		xcalloc(symbol_count, sizeof(*self_by_symbol));
	AUTO_VEC(u64_pair_vec) ranked = {};

	for (size_t node = STACK_ROOT_COUNT; node < job->weights->totals_by_stack.count; node++) {
		const struct function *function = profile_symbols_get_containing_function(
			profile_symbols, job->profile->nodes.items[node].location);
		uint32_t symbol = job->symbols->symbol_by_function
					  .items[function - profile_symbols->functions.items];

		sample_totals_add(&self_by_symbol[symbol],
				  job->weights->totals_by_stack.items[node]);
	}
	for (size_t symbol = 0; symbol < symbol_count; symbol++) {
		if (self_by_symbol[symbol].sample_count &&
		    stack_weights_get_fraction(job->weights, self_by_symbol[symbol]) >=
			    job->options->threshold)
			vec_push(&ranked,
				 (struct u64_pair){ ~self_by_symbol[symbol].weight, symbol });
	}
	u64_pairs_sort(ranked.items, ranked.count);
	for (size_t rank = 0; rank < MIN(ranked.count, limit); rank++)
		vec_push(&job->selected_symbols, ranked.items[rank].value);
	if (ranked.count > limit)
		log_info("showing the %zu hottest functions; name others, or give --threshold",
			 limit);
	else if (!ranked.count)
		log_info("no function has %g%% of the samples; name one, or lower --threshold",
			 100 * job->options->threshold);
}

/* Selects the functions called `name`, which may be mangled and may omit the parameter list. */
static struct error *select_symbols_by_name(struct annotate_job *job, const char *name)
{
	AUTO_FREE char *demangled_name = demangle_symbol(name, DEMANGLE_NORMAL);
	size_t previous_count = job->selected_symbols.count;
	size_t length = strlen(demangled_name);

	vec_foreach(symbol, &job->symbols->entries) {
		if (string_starts_with(symbol->name, demangled_name) &&
		    (!symbol->name[length] || symbol->name[length] == '('))
			vec_push(&job->selected_symbols, symbol - job->symbols->entries.items);
	}
	if (job->selected_symbols.count == previous_count)
		return error_create("no sampled function is called '%s'. 'sonde report' lists them",
				    name);
	return nullptr;
}

static enum annotation_view get_annotation_view(const struct annotate_options *options)
{
	if (options->show_source == options->show_assembly)
		return ANNOTATE_BOTH;
	return options->show_source ? ANNOTATE_SOURCE : ANNOTATE_ASSEMBLY;
}

static void print_new_warnings(struct string_table *printed_warnings,
			       const struct annotation *annotation)
{
	vec_foreach(warning, &annotation->warnings) {
		size_t next_id = string_table_get_count(printed_warnings);

		if (string_table_intern(printed_warnings, *warning) == next_id)
			log_warning("%s", *warning);
	}
}

/* Writes the annotations to the open array of `json`, or prints them as text if it is nullptr. */
static void print_annotations(const struct annotate_job *job, struct json_writer *json)
{
	const struct annotate_options *options = job->options;
	enum annotation_view view = get_annotation_view(options);
	struct annotator *annotator =
		annotator_create(job->profile, job->weights, job->symbols, options->paths);
	AUTO(string_table_free) struct string_table printed_warnings = {};

	vec_foreach(id, &job->selected_symbols) {
		struct display_symbol symbol = job->symbols->entries.items[*id];
		AUTO_ANNOTATION struct annotation annotation =
			annotator_annotate_symbol(annotator, symbol, view);
		struct annotation_report report = {
			.symbol = symbol.name,
			.image = job->profile->images.items[symbol.image].path,
			.annotation = &annotation,
			.weights = job->weights,
		};

		print_new_warnings(&printed_warnings, &annotation);
		if (json)
			annotation_write_json(json, &report);
		else
			annotation_print(stdout, &report);
	}
	annotator_destroy(annotator);
}

static struct error *run_annotate_job(struct annotate_job *job)
{
	vec_foreach(name, &job->options->symbol_names)
		TRY(select_symbols_by_name(job, *name));
	if (!job->options->symbol_names.count)
		select_hottest_symbols(job);
	if (!job->options->json) {
		heading_print_quality_summary(stdout, job->profile, job->weights);
		print_annotations(job, nullptr);
		return nullptr;
	}

	struct json_writer json = report_begin_json(stdout, job->profile, job->weights);
	json_begin_array(&json, "symbols");
	print_annotations(job, &json);
	json_end_array(&json);
	json_end_document(&json);
	return nullptr;
}

static struct error *annotate_profile(const struct annotate_options *options)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};

	TRY(input_load(&options->input, profile));
	TRY(input_select_event(&options->input, profile, &weights.event));
	stack_weights_add(&weights, profile);

	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_NORMAL);
	struct annotate_job job = {
		.options = options, .profile = profile, .weights = &weights, .symbols = &symbols
	};
	struct error *error = run_annotate_job(&job);

	vec_free(&job.selected_symbols);
	return error;
}

static int run_annotate(int argc, char **argv)
{
	AUTO(free_annotate_options)
	struct annotate_options options = { .input.import.detail = RESOLVE_LINES,
					    .threshold = DEFAULT_THRESHOLD };
	const struct option_spec specs[] = {
		INPUT_OPTIONS(&options.input),
		FILTER_OPTIONS(&options.input),
		EVENT_OPTION(&options.input),
		OPTION_LIST("symbol", 's', "NAME",
			    "Annotate this function, as a SYMBOL operand does",
			    &options.symbol_names),
		OPTION_FLAG("source", 0, "Show source lines", &options.show_source),
		OPTION_FLAG("assembly", 'a', "Show instructions (default: both)",
			    &options.show_assembly),
		OPTION_STRING("threshold", 't', "PERCENT",
			      "Show every function with at least PERCENT of the samples (default: "
			      "the five hottest with at least 1%)",
			      &options.threshold_text),
		OPTION_STRING("search-dirs", 0, "DIR,...",
			      "Search these directories for source files first",
			      &options.paths.search_dirs),
		OPTION_STRING("base-dirs", 0, "DIR,...",
			      "Strip these prefixes from source paths before that search",
			      &options.paths.base_dirs),
		OPTION_FLAG("stdio", 0, "Print text (the default)", &options.stdio),
		OPTION_FLAG("json", 0, "Print JSON", &options.json),
		{},
	};

	for (char **name = options_parse(&command_annotate, specs, argc, argv); *name; name++)
		vec_push(&options.symbol_names, *name);
	if (options.threshold_text)
		options.threshold = options_parse_percentage(&command_annotate, "threshold",
							     options.threshold_text, 0, 100);
	if (options.paths.base_dirs && !options.paths.search_dirs)
		exit_with_usage_error(&command_annotate, "--base-dirs needs --search-dirs");
	options.paths.symfs = input_get_binary_paths(&options.input).symfs;
	options.paths.image_path = options.input.import.image_path;

	return command_report_error(annotate_profile(&options));
}

const struct command command_annotate = {
	.name = "annotate",
	.summary = "Show samples by source line and instruction",
	.usage = "[SYMBOL...]",
	.examples = "  sonde annotate\n"
		    "  sonde annotate --source parse_line\n"
		    "  sonde annotate --assembly --threshold 5",
	.run = run_annotate,
};
