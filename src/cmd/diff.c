/* `sonde diff`: compares two sets of profiles. */
#include "analysis/profile_quality.h"
#include "base/log.h"
#include "cmd/arguments_option.h"
#include "cmd/input.h"
#include "cmd/output_file.h"
#include "cmd/row_limit.h"
#include "export/html.h"
#include "export/redact.h"
#include "report/diff_view.h"

struct diff_options {
	struct input input;
	string_ref_vec paths[DIFF_SIDE_COUNT];
	bool json, with_arguments;
	const char *html_path;
	uint64_t row_limit;
};

static void warn_if_low_quality(const char *path, const struct profile *profile,
				const struct stack_weights *weights)
{
	struct profile_quality quality = profile_quality_compute(profile, weights);
	AUTO_FREE char *summary = quality_summary_format(&quality);

	if (profile_quality_get_level(&quality) != QUALITY_LEVEL_CLEAN)
		log_info("%s: %.*s", path, (int)strlen(summary) - 1, summary);
}

/* Loads the profile at `path` into `set`, and into `page` unless that is nullptr. */
static struct error *add_run(struct run_set *set, struct viewer *page,
			     const struct diff_options *options, enum diff_side side,
			     const char *path)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};
	struct input input = options->input;

	input.paths = (string_ref_vec){ .items = &path, .count = 1 };
	input.import.leaves_only = !page && !filter_needs_callers(&input.filter);
	TRY(input_load(&input, profile));
	TRY(error_wrap(input_select_event(&input, profile, &weights.event), "%s", path));
	stack_weights_add(&weights, profile);
	if (!weights.total.sample_count)
		return error_create("%s has no samples to compare", path);
	warn_if_low_quality(path, profile, &weights);
	if (page)
		redact_profile(profile, options->with_arguments);
	run_set_add(set, side, profile, &weights);
	if (page)
		viewer_add_profile(page, profile, &weights, side == DIFF_BEFORE,
				   1.0 / options->paths[side].count);
	return nullptr;
}

static struct error *write_html_page(void *page, FILE *out)
{
	viewer_write(page, out);
	return nullptr;
}

static struct error *save_html_page(const struct diff_options *options, struct viewer *page)
{
	AUTO_STRING_VEC string_vec input_paths = {};
	struct output_request output = { .path = options->html_path, .input_paths = &input_paths };

	for (int side = 0; side < DIFF_SIDE_COUNT; side++)
		input_list_files(&(struct input){ .paths = options->paths[side] }, nullptr,
				 &input_paths);
	return output_file_write_stream(output, write_html_page, page);
}

static struct error *compare_profiles(const struct diff_options *options)
{
	AUTO_RUN_SET struct run_set set = {};
	AUTO(viewer_free) struct viewer page;

	viewer_init(&page, true, false);
	for (int side = 0; side < DIFF_SIDE_COUNT; side++)
		vec_foreach(path, &options->paths[side])
			TRY(add_run(&set, options->html_path ? &page : nullptr, options, side,
				    *path));
	if (set.has_mixed_units)
		log_warning("the profiles measure different things, so only their sample "
			    "counts are compared");

	AUTO_DIFF struct diff diff = run_set_compare(&set);
	if (options->html_path) {
		viewer_mark_changes(&page, &set, &diff);
		return save_html_page(options, &page);
	}

	size_t row_limit = row_limit_resolve(options->row_limit, !options->json);
	if (options->json)
		diff_print_json(stdout, &set, &diff, row_limit);
	else
		diff_print(stdout, &set, &diff, row_limit);
	return nullptr;
}

/* Parses the arguments before and after "--" as separate command lines, and collects `paths`. */
static void parse_sides(const struct option_spec *specs, int argc, char **argv,
			string_ref_vec *paths)
{
	int separator_index = 1;

	while (separator_index < argc && strcmp(argv[separator_index], "--") != 0)
		separator_index++;
	argv[separator_index] = nullptr;
	for (char **path = options_parse(&command_diff, specs, separator_index, argv); *path;
	     path++)
		vec_push(&paths[DIFF_BEFORE], *path);
	if (separator_index == argc)
		return;
	for (char **path = options_parse(&command_diff, specs, argc - separator_index,
					 argv + separator_index);
	     *path; path++)
		vec_push(&paths[DIFF_AFTER], *path);
	if (!paths[DIFF_BEFORE].count || !paths[DIFF_AFTER].count)
		exit_with_usage_error(&command_diff, "name a profile on each side of --");
}

/* Fills `after` if the command line had no "--", from the last operand or the default paths. */
static void apply_default_paths(string_ref_vec *before, string_ref_vec *after)
{
	if (after->count)
		return;
	if (before->count > 2)
		exit_with_usage_error(&command_diff,
				      "put -- between the runs before and the runs after");
	if (!before->count)
		vec_push(before, DEFAULT_PROFILE_PATH ".old");
	if (before->count == 2) {
		vec_push(after, *vec_get_last(before));
		before->count--;
	} else {
		vec_push(after, DEFAULT_PROFILE_PATH);
	}
}

static int run_diff(int argc, char **argv)
{
	struct diff_options options = { .row_limit = ROW_LIMIT_UNSET };
	const struct option_spec specs[] = {
		FILTER_OPTIONS(&options.input),
		EVENT_OPTION(&options.input),
		OPTION_FLAG("no-inline", 0,
			    "Compare without inlined calls, for builds that inline differently",
			    &options.input.no_inline),
		ROW_LIMIT_OPTION(&options.row_limit),
		OPTION_FLAG("json", 0, "Print JSON", &options.json),
		OPTION_STRING("html", 0, "FILE",
			      "Write an HTML page with a differential flame graph",
			      &options.html_path),
		WITH_ARGUMENTS_OPTION(&options.with_arguments),
		{},
	};

	parse_sides(specs, argc, argv, options.paths);
	apply_default_paths(&options.paths[DIFF_BEFORE], &options.paths[DIFF_AFTER]);

	int status = command_report_error(compare_profiles(&options));
	vec_free(&options.paths[DIFF_BEFORE]);
	vec_free(&options.paths[DIFF_AFTER]);
	return status;
}

const struct command command_diff = {
	.name = "diff",
	.summary = "Compare profiles and test the differences for significance",
	.usage = "[BEFORE [AFTER]]\nBEFORE... -- AFTER...",
	.examples = "  sonde diff                 (the last two recordings)\n"
		    "  sonde diff old.sonde new.sonde --html change.html\n"
		    "  sonde diff --json old-*.sonde -- new-*.sonde",
	.run = run_diff,
};
