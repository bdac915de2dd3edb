/* Parses and validates the options of `report`. */
#include "cmd/report_options.h"

#include "base/string.h"
#include "cmd/row_limit.h"
#include "cmd/sort_keys.h"

/* Option values that must be validated or combined before they go into `report_options`. */
struct raw_report_options {
	bool symbols, callgraph, tree, tui, stdio, dump, csv;
	bool debug_info, show_address, no_children, ignored;
	const char *sort, *merge, *threshold, *precision, *only_symbols, *call_graph;
	uint64_t limit;
	int demangle;
};

static const char *const demangle_names[] = { "normal", "none", "smart", nullptr };
static const enum demangle_style demangle_styles[] = { DEMANGLE_NORMAL, DEMANGLE_NONE,
						       DEMANGLE_SMART };

// clang-format off
#define VIEW_OPTIONS(options, raw) \
	OPTION_FLAG("symbols", 'l', "A row for each function (the default)", &(raw)->symbols), \
	OPTION_FLAG("callgraph", 0, "Each function between its callers and callees", &(raw)->callgraph), \
	OPTION_FLAG("tree", 0, "The call tree, from the roots down", &(raw)->tree), \
	OPTION_FLAG("inverted", 'G', "The call tree, from the leaves up", &(options)->inverted), \
	OPTION_STRING("call-graph", 'g', "MODE", "As perf: none for a table, caller for --tree, callee for --inverted", \
	  &(raw)->call_graph), \
	OPTION_FLAG("tui", 0, "Open the interactive terminal interface", &(raw)->tui), \
	OPTION_FLAG("stdio", 0, "Print text (the default)", &(raw)->stdio), \
	OPTION_FLAG("json", 0, "Print JSON", &(options)->json), \
	OPTION_FLAG("csv", 0, "Print the table as CSV", &(raw)->csv), \
	OPTION_FLAG("dump-raw-trace", 'D', "Run 'sonde dump'", &(raw)->dump), \
	OPTION_STRING("output-file", 'o', "FILE", "Write FILE (default: standard output)", &(options)->output_path)

#define ROW_OPTIONS(options, raw) \
	OPTION_STRING("sort", 's', "KEYS", "A row for each value of these keys, or with -l the order of the " \
	  "functions: " SORT_KEY_NAMES, &(raw)->sort), \
	OPTION_STRING("merge", 0, "LIST", "Merge rows that differ only in lib, cpu, tid, tgid, unitmask or all", &(raw)->merge), \
	OPTION_FLAG("reverse-sort", 'r', "Reverse the order", &(options)->flat.grouping.reverse), \
	OPTION_FLAG("children", 0, "Sort and filter rows by total instead of self", &(options)->flat.grouping.by_total), \
	OPTION_FLAG("no-children", 0, "Omit totals, and rows without self samples", &(raw)->no_children), \
	OPTION_STRING("show-symbols", 'S', "LIST", "Show only these functions, without changing percentages", &(raw)->only_symbols), \
	OPTION_STRING("include-symbols", 0, "LIST", "Only samples taken in these functions", &(options)->input.filter.symbols), \
	OPTION_STRING("exclude-symbols", 'e', "LIST", "Exclude samples taken in these functions", &(options)->input.filter.excluded_symbols), \
	OPTION_FLAG("exclude-dependent", 0, "Exclude samples taken in libraries or the kernel", &(options)->input.filter.exclude_dependent), \
	OPTION_STRING("threshold", 0, "PERCENT", "Hide rows below this percentage", &(raw)->threshold), \
	OPTION_STRING("percent-limit", 0, "PERCENT", "The same as --threshold", &(raw)->threshold), \
	ROW_LIMIT_OPTION(&(raw)->limit)

#define COLUMN_OPTIONS(options, raw) \
	OPTION_CHOICE("demangle", 0, "STYLE", "none, normal (the default), or smart to shorten the standard library's names", \
	  &(raw)->demangle, .choices = demangle_names), \
	OPTION_FLAG("debug-info", 0, "Show each function's source file and line", &(raw)->debug_info), \
	OPTION_FLAG("show-address", 0, "Show each function's address", &(raw)->show_address), \
	OPTION_FLAG("details", 0, "Show the sampled addresses under each row", &(options)->flat.grouping.with_details), \
	OPTION_FLAG("accumulated", 'a', "Show cumulative percentages", &(options)->flat.accumulated), \
	OPTION_FLAG("global-percent", 0, "Compute percentages of all samples, before filtering", &(options)->global_percent), \
	OPTION_STRING("precision", 0, "POINTS", "Estimate the recording time for a margin of error of this many percentage points", \
	  &(raw)->precision), \
	OPTION_FLAG("long-filenames", 0, "Show full paths", &(options)->flat.full_paths), \
	OPTION_FLAG("no-header", 0, "Print only the rows", &(options)->flat.no_header), \
	OPTION_STRING("field-separator", 't', "SEP", "Separate columns with SEP, without padding", &(options)->flat.separator), \
	OPTION_FLAG("show-nr-samples", 'n', "Show sample counts (always on)", &(raw)->ignored), \
	OPTION_FLAG("force", 'f', "Read a file of any owner (always on)", &(raw)->ignored)
// clang-format on

/* Applies perf's -g MODE, of which only the caller or callee order is used. */
static void apply_call_graph_mode(struct report_options *options, struct raw_report_options *raw)
{
	const char *mode = raw->call_graph;

	if (!mode || string_starts_with(mode, "none"))
		return;
	if (*mode == '-')
		exit_with_usage_error(&command_report, "-g takes none, caller or callee, not '%s'",
				      mode);
	raw->tree = true;
	if (strstr(mode, "callee"))
		options->inverted = true;
}

static enum report_view select_view(const struct report_options *options,
				    const struct raw_report_options *raw)
{
	const struct {
		bool is_requested;
		enum report_view view;
		const char *option;
	} views[] = {
		{ .is_requested = raw->callgraph, .view = REPORT_VIEW_CALLGRAPH, .option = "--callgraph" },
		{ .is_requested = raw->tree || options->inverted, .view = REPORT_VIEW_TREE, .option = "--tree" },
		{ .is_requested = raw->tui && !raw->stdio, .view = REPORT_VIEW_TUI, .option = "--tui" },
		{ .is_requested = raw->csv, .view = REPORT_VIEW_CSV, .option = "--csv" },
		{ .is_requested = raw->dump, .view = REPORT_VIEW_DUMP, .option = "-D" },
	}, *selected = nullptr;

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		if (views[i].is_requested && selected)
			exit_with_usage_error(&command_report, "choose either %s or %s",
					      selected->option, views[i].option);
		if (views[i].is_requested)
			selected = &views[i];
	}
	if (options->json && selected && selected->view != REPORT_VIEW_CALLGRAPH &&
	    selected->view != REPORT_VIEW_TREE)
		exit_with_usage_error(&command_report, "choose either --json or %s",
				      selected->option);
	return selected ? selected->view : REPORT_VIEW_FLAT;
}

static void configure_grouping(struct report_options *options, const struct raw_report_options *raw)
{
	struct grouping *grouping = &options->flat.grouping;

	grouping->key_mask = (raw->debug_info ? BIT(GROUP_KEY_SOURCE) : 0) |
			     (raw->show_address ? BIT(GROUP_KEY_START) : 0);

	struct error *error = sort_keys_parse(grouping, raw->sort, raw->symbols);
	if (!error)
		error = sort_keys_merge(grouping, raw->merge);
	if (command_report_error(error))
		exit(EXIT_USAGE);
	if (grouping->key_mask & SOURCE_KEY_MASK || grouping->with_details ||
	    options->view == REPORT_VIEW_TUI)
		options->input.import.detail = RESOLVE_LINES;
}

static void configure_rows(struct report_options *options, const struct raw_report_options *raw)
{
	const struct filter *filter = &options->input.filter;
	struct flat_report *flat = &options->flat;

	flat->threshold =
		options_parse_percentage(&command_report, "threshold", raw->threshold, 0, 100);
	flat->precision =
		options_parse_percentage(&command_report, "precision", raw->precision, 0.001, 50);
	flat->limit =
		row_limit_resolve(raw->limit, options->view == REPORT_VIEW_FLAT && !options->json &&
						      !options->output_path);
	flat->no_total = raw->no_children;
	if (raw->no_children)
		flat->grouping.by_total = false;
	flat->only_programs = filter->exclude_dependent;
	name_list_add(&flat->only_symbols, raw->only_symbols ?: filter->symbols);
	name_list_add(&flat->hidden_symbols, filter->excluded_symbols);
}

static bool needs_callers(const struct report_options *options)
{
	return !options->flat.no_total ||
	       (options->view != REPORT_VIEW_FLAT && options->view != REPORT_VIEW_CSV) ||
	       filter_needs_callers(&options->input.filter) ||
	       (options->flat.grouping.key_mask & BIT(GROUP_KEY_PROGRAM));
}

void report_options_parse(struct report_options *options, int argc, char **argv)
{
	struct raw_report_options raw = { .limit = ROW_LIMIT_UNSET };
	const struct option_spec specs[] = {
		INPUT_OPTIONS(&options->input),
		FILTER_OPTIONS(&options->input),
		EVENT_OPTION(&options->input),
		VIEW_OPTIONS(options, &raw),
		ROW_OPTIONS(options, &raw),
		COLUMN_OPTIONS(options, &raw),
		{},
	};

	options->input.filter.images = options_parse(&command_report, specs, argc, argv);
	if (options->flat.separator && !*options->flat.separator)
		exit_with_usage_error(&command_report, "-t needs a separator that is not empty");
	apply_call_graph_mode(options, &raw);
	options->view = select_view(options, &raw);
	options->demangle = demangle_styles[raw.demangle];
	options->input.filter.symbols_are_mangled = options->demangle == DEMANGLE_NONE;
	configure_grouping(options, &raw);
	configure_rows(options, &raw);
	options->input.import.leaves_only = !needs_callers(options);
}

void report_options_free(struct report_options *options)
{
	input_free(&options->input);
	string_vec_free(&options->flat.only_symbols);
	string_vec_free(&options->flat.hidden_symbols);
}
