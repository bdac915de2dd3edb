/* Compiles the filter options to lookup tables, and removes the samples that do not match. */
#include "analysis/filter.h"

#include <regex.h>

#include "analysis/display_symbols.h"
#include "analysis/name_list.h"
#include "analysis/programs.h"
#include "analysis/sample_times.h"
#include "analysis/stack_weights.h"
#include "analysis/symbol_masks.h"
#include "analysis/time_spans.h"
#include "base/log.h"
#include "base/string.h"

/* The flags of a symbol. A stack has the first two if any frame has, and the third if its leaf has.
 */
constexpr uint8_t SYMBOL_FLAG_FOCUSED = BIT(0);
constexpr uint8_t SYMBOL_FLAG_IGNORED = BIT(1);
constexpr uint8_t SYMBOL_FLAG_EXCLUDED_LEAF = BIT(2);

/* The image matches `filter.dsos`, or `filter.images`. */
constexpr uint8_t IMAGE_FLAG_IN_DSO_LIST = BIT(0);
constexpr uint8_t IMAGE_FLAG_IN_ARGUMENTS = BIT(1);

/* A filter that has been evaluated once for each stack, thread and image. */
struct compiled_filter {
	const struct filter *filter;
	const struct profile *profile;
	number_set times, pids, tids, cpus;
	uint8_t *flags_by_stack, *flags_by_image;
	bool *is_thread_selected;
	/* This is nullptr if no option needs it. */
	uint32_t *program_by_thread;
};

static void free_compiled_filter(struct compiled_filter *compiled)
{
	vec_free(&compiled->times);
	vec_free(&compiled->pids);
	vec_free(&compiled->tids);
	vec_free(&compiled->cpus);
	free(compiled->flags_by_stack);
	free(compiled->flags_by_image);
	free(compiled->is_thread_selected);
	free(compiled->program_by_thread);
}

static bool has_image_filter(const struct filter *filter)
{
	return filter->images && *filter->images;
}

static bool has_symbol_filter(const struct filter *filter)
{
	return filter->focus || filter->ignore || filter->symbols || filter->excluded_symbols;
}

bool filter_is_set(const struct filter *filter)
{
	return filter->on_cpu || filter->time || filter->pids || filter->tids || filter->cpus ||
	       filter->comms || filter->dsos || has_symbol_filter(filter) ||
	       has_image_filter(filter) || filter->exclude_dependent;
}

/* The image options need callers because a thread's program is found at the root of its stacks. */
bool filter_needs_callers(const struct filter *filter)
{
	return filter->focus || filter->ignore || filter->exclude_dependent ||
	       has_image_filter(filter);
}

static struct error *flag_matching_symbols(const struct display_symbol_table *symbols,
					   const char *pattern, uint8_t flag,
					   uint8_t *flags_by_symbol)
{
	regex_t regex;
	char reason[128];

	if (!pattern)
		return nullptr;

	int regex_status = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
	if (regex_status) {
		regerror(regex_status, &regex, reason, sizeof(reason));
		return error_create("invalid regular expression '%s': %s", pattern, reason);
	}
	for (size_t symbol = 0; symbol < symbols->entries.count; symbol++) {
		if (regexec(&regex, symbols->entries.items[symbol].name, 0, nullptr, 0) == 0)
			flags_by_symbol[symbol] |= flag;
	}
	regfree(&regex);
	return nullptr;
}

static void flag_excluded_leaves(struct compiled_filter *compiled,
				 const struct display_symbol_table *symbols)
{
	const struct filter *filter = compiled->filter;
	const struct profile *profile = compiled->profile;
	AUTO_FREE bool *is_excluded = xcalloc(symbols->entries.count, sizeof(*is_excluded));
	AUTO_STRING_VEC string_vec included = {};
	AUTO_STRING_VEC string_vec excluded = {};

	name_list_add(&included, filter->symbols);
	name_list_add(&excluded, filter->excluded_symbols);
	for (size_t symbol = 0; symbol < symbols->entries.count; symbol++) {
		const char *name = symbols->entries.items[symbol].name;
		bool is_included = !filter->symbols || name_list_matches_symbol(&included, name);

		is_excluded[symbol] = !is_included || name_list_matches_symbol(&excluded, name);
	}
	for (uint32_t stack = 0; stack < profile->nodes.count; stack++) {
		if (is_excluded[display_symbol_table_get_leaf(symbols, profile, stack)])
			compiled->flags_by_stack[stack] |= SYMBOL_FLAG_EXCLUDED_LEAF;
	}
}

static struct error *flag_stacks(struct compiled_filter *compiled)
{
	const struct filter *filter = compiled->filter;
	const struct profile *profile = compiled->profile;

	if (!has_symbol_filter(filter)) {
		compiled->flags_by_stack = xcalloc(profile->nodes.count, sizeof(uint8_t));
		return nullptr;
	}

	enum demangle_style style = filter->symbols_are_mangled ? DEMANGLE_NONE : DEMANGLE_NORMAL;
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, style);
	AUTO_FREE uint8_t *flags_by_symbol = xcalloc(symbols.entries.count, sizeof(uint8_t));

	TRY(error_wrap(flag_matching_symbols(&symbols, filter->focus, SYMBOL_FLAG_FOCUSED,
					     flags_by_symbol),
		       "--focus"));
	TRY(error_wrap(flag_matching_symbols(&symbols, filter->ignore, SYMBOL_FLAG_IGNORED,
					     flags_by_symbol),
		       "--ignore"));
	compiled->flags_by_stack =
		symbol_masks_compute_by_stack(profile, &symbols, flags_by_symbol);
	if (filter->symbols || filter->excluded_symbols)
		flag_excluded_leaves(compiled, &symbols);
	return nullptr;
}

static bool flag_matching_images(struct compiled_filter *compiled, const string_vec *names,
				 uint8_t flag)
{
	bool has_match = false;

	for (size_t image = 0; image < compiled->profile->images.count; image++) {
		if (name_list_matches_path(names, compiled->profile->images.items[image].path)) {
			compiled->flags_by_image[image] |= flag;
			has_match = true;
		}
	}
	return has_match;
}

/*
 * Flags the images that the first matching form of `path` selects. The base name matches a
 * recording from another directory or machine.
 */
static void flag_image_argument(struct compiled_filter *compiled, const char *path)
{
	AUTO_FREE char *absolute_path = realpath(path, nullptr);
	char *candidates[] = { absolute_path, (char *)path, (char *)path_get_basename(path) };

	for (size_t index = 0; index < ARRAY_SIZE(candidates); index++) {
		string_vec names = { .items = &candidates[index], .count = 1 };

		if (candidates[index] &&
		    flag_matching_images(compiled, &names, IMAGE_FLAG_IN_ARGUMENTS))
			return;
	}
	log_info("the profile has no samples in an image called %s", path);
}

static void select_threads(struct compiled_filter *compiled)
{
	AUTO_STRING_VEC string_vec comms = {};

	name_list_add(&comms, compiled->filter->comms);
	for (size_t index = 0; index < compiled->profile->threads.count; index++) {
		const struct profile_thread *thread = &compiled->profile->threads.items[index];

		compiled->is_thread_selected[index] =
			number_set_matches(&compiled->pids, thread->pid) &&
			number_set_matches(&compiled->tids, thread->tid) &&
			(!compiled->filter->comms || name_list_matches(&comms, thread->comm));
	}
}

static struct error *compile_filter(struct compiled_filter *compiled)
{
	const struct filter *filter = compiled->filter;
	const struct profile *profile = compiled->profile;
	AUTO_STRING_VEC string_vec dsos = {};

	TRY(error_wrap(time_spans_parse(&compiled->times, filter->time, profile), "--time"));
	TRY(error_wrap(number_set_parse(&compiled->pids, filter->pids), "--pid"));
	TRY(error_wrap(number_set_parse(&compiled->tids, filter->tids), "--tid"));
	TRY(error_wrap(number_set_parse(&compiled->cpus, filter->cpus), "--cpu"));
	compiled->flags_by_image =
		xcalloc(profile->images.count, sizeof(*compiled->flags_by_image));
	compiled->is_thread_selected =
		xcalloc(profile->threads.count, sizeof(*compiled->is_thread_selected));
	TRY(flag_stacks(compiled));
	name_list_add(&dsos, filter->dsos);
	flag_matching_images(compiled, &dsos, IMAGE_FLAG_IN_DSO_LIST);
	for (char *const *path = filter->images; path && *path; path++)
		flag_image_argument(compiled, *path);
	if (has_image_filter(filter) || filter->exclude_dependent)
		compiled->program_by_thread = programs_find_by_thread(profile);
	select_threads(compiled);
	return nullptr;
}

static bool is_leaf_selected(const struct compiled_filter *compiled, uint32_t stack,
			     uint32_t thread)
{
	const struct filter *filter = compiled->filter;
	const struct profile *profile = compiled->profile;
	uint32_t location = profile->nodes.items[stack].location;
	uint32_t leaf_image = stack_is_root(stack) ? 0 : profile->locations.items[location].image;

	if (filter->dsos && !(compiled->flags_by_image[leaf_image] & IMAGE_FLAG_IN_DSO_LIST))
		return false;
	if (!compiled->program_by_thread ||
	    compiled->flags_by_image[leaf_image] & IMAGE_FLAG_IN_ARGUMENTS)
		return true;

	uint32_t program = compiled->program_by_thread[thread];
	if (has_image_filter(filter) &&
	    !(program && compiled->flags_by_image[program] & IMAGE_FLAG_IN_ARGUMENTS))
		return false;
	return !filter->exclude_dependent || (program && leaf_image == program);
}

/* Applies every option but --time. */
static bool is_row_selected(const struct compiled_filter *compiled,
			    const struct sample_table *samples, size_t row)
{
	const struct filter *filter = compiled->filter;
	const struct profile_event *events = compiled->profile->events.items;
	uint8_t expected_flags = filter->focus ? SYMBOL_FLAG_FOCUSED : 0;

	if (!compiled->is_thread_selected[samples->thread[row]])
		return false;
	if (filter->on_cpu && (events[samples->event[row]].flags & PROFILE_EVENT_FLAG_OFF_CPU))
		return false;
	if (compiled->flags_by_stack[samples->stack[row]] != expected_flags)
		return false;
	if (!number_set_matches(&compiled->cpus, samples->cpu[row]))
		return false;
	if (!filter->dsos && !compiled->program_by_thread)
		return true;
	return is_leaf_selected(compiled, samples->stack[row], samples->thread[row]);
}

static void add_filtered_samples(struct profile *profile, uint16_t event,
				 struct sample_totals totals)
{
	struct filtered_samples *filtered = &profile->events.items[event].filtered;

	filtered->sample_count += totals.sample_count;
	filtered->weight += totals.weight;
	filtered->sum_of_squares +=
		(double)totals.weight * totals.weight / MAX(totals.sample_count, 1);
}

/*
 * Appends to `clipped_waits` one row for each of `ranges` that contains samples of the wait `row`.
 * Returns the totals of the remaining samples.
 */
static struct sample_totals clip_wait(const number_set *ranges, const struct sample_times *times,
				      struct sample_row row, struct sample_table *clipped_waits)
{
	struct sample_totals remaining = { times->sample_count, row.weight };

	vec_foreach(range, ranges) {
		uint64_t first_index =
			range->first ? sample_times_count_until(times, range->first - 1) : 0;
		uint64_t end_index = sample_times_count_until(times, range->last);

		if (first_index >= end_index)
			continue;

		struct sample_row slice =
			sample_times_slice_row(times, row, first_index, end_index);
		sample_table_append(clipped_waits, &slice, end_index - first_index);
		remaining.sample_count -= end_index - first_index;
		remaining.weight -= slice.weight;
	}
	return remaining;
}

/*
 * Returns whether `row` remains as it is. Otherwise each of its samples is either appended to
 * `clipped_waits` or added to the filtered totals.
 */
static bool filter_row(const struct compiled_filter *compiled, struct profile *profile, size_t row,
		       struct sample_table *clipped_waits)
{
	const struct sample_table *samples = &profile->samples;
	struct sample_times times = sample_times_from_row(profile, row);
	struct sample_totals removed = { times.sample_count, samples->weight[row] };

	if (is_row_selected(compiled, samples, row)) {
		if (compiled->times.count && times.interval_ns)
			removed = clip_wait(&compiled->times, &times,
					    sample_table_get_row(samples, row), clipped_waits);
		else if (number_set_matches(&compiled->times, times.first_ns))
			return true;
	}
	add_filtered_samples(profile, samples->event[row], removed);
	return false;
}

static void insert_rows(struct profile *profile, const struct sample_table *rows)
{
	for (size_t index = 0; index < rows->row_count; index++) {
		struct sample_row row = sample_table_get_row(rows, index);

		profile_add_aggregated_sample(profile, &row,
					      sample_table_get_sample_count(rows, index));
	}
	if (rows->row_count)
		profile_sort_samples(profile);
}

struct error *filter_apply(const struct filter *filter, struct profile *profile,
			   u64_vec *retained_rows)
{
	AUTO(free_compiled_filter)
	struct compiled_filter compiled = { .filter = filter, .profile = profile };
	AUTO(sample_table_free) struct sample_table clipped_waits = {};
	struct sample_table *samples = &profile->samples;
	size_t retained_count = 0;

	TRY(compile_filter(&compiled));
	for (size_t row = 0; row < samples->row_count; row++) {
		if (!filter_row(&compiled, profile, row, &clipped_waits))
			continue;
		sample_table_move_row(samples, row, retained_count++);
		if (retained_rows)
			vec_push(retained_rows, row);
	}
	samples->row_count = retained_count;
	insert_rows(profile, &clipped_waits);
	return nullptr;
}
