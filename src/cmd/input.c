/* Loads and filters the profiles that a command line names. */
#include "cmd/input.h"

#include <errno.h>

#include "analysis/stack_weights.h"
#include "base/file.h"
#include "base/log.h"
#include "import/load.h"
#include "report/progress.h"

char *input_get_first_path(const struct input *input)
{
	if (input->paths.count)
		return xstrdup(input->paths.items[0]);

	const char *directory = input->session_directory ?: "";
	const char *separator = *directory ? "/" : "";
	AUTO_FREE char *sonde_path = xasprintf("%s%s" DEFAULT_PROFILE_PATH, directory, separator);
	AUTO_FREE char *perf_data_path = xasprintf("%s%sperf.data", directory, separator);

	if (access(sonde_path, F_OK) != 0 && access(perf_data_path, F_OK) == 0)
		return MOVE_POINTER(perf_data_path);
	return MOVE_POINTER(sonde_path);
}

/* Explains how to create a profile if no input was named and the default `path` is missing. */
static struct error *check_default_path(const struct input *input, const char *path)
{
	if (input->paths.count || access(path, F_OK) == 0 || errno != ENOENT)
		return nullptr;
	return error_create("there is no %s here: make one with 'sonde record -- CMD', or name "
			    "a file with -i",
			    path);
}

struct error *input_read_records(const struct input *input, struct perf_data_header *header,
				 struct perf_data_handler handler)
{
	AUTO_FREE char *path = input_get_first_path(input);

	TRY(check_default_path(input, path));
	return load_perf_data_records(path, header, handler);
}

static void apply_filter(const struct input *input, const char *name, struct profile *profile)
{
	bool had_samples = profile->samples.row_count;

	if (command_report_error(
		    filter_apply(&input->filter, profile, input->original_row_indexes)))
		exit(EXIT_USAGE);
	if (had_samples && !profile->samples.row_count)
		log_info("no sample of %s passes the filters", name);
}

static void start_progress(void *progress)
{
	progress_start(progress, "reading the profile");
}

static void stop_progress(void *progress)
{
	progress_stop(progress);
}

static struct error *load_with_progress(const struct input *input, const string_vec *files,
					struct profile *profile)
{
	struct import_options options = input->import;
	struct progress progress;
	struct load_observer observer = {
		.begin_file = start_progress,
		.end_file = stop_progress,
		.context = &progress,
	};

	options.archive = input->session_directory;
	if (options.detail == RESOLVE_SYMBOLS && !input->no_inline)
		options.detail = RESOLVE_INLINES;
	return load_profiles(files, &options, observer, profile);
}

static void expand_paths(const struct input *input, string_vec *files)
{
	AUTO_FREE char *first_path = input_get_first_path(input);

	load_expand_path(files, first_path);
	for (size_t index = 1; index < input->paths.count; index++)
		load_expand_path(files, input->paths.items[index]);
}

void input_list_files(const struct input *input, const struct profile *profile, string_vec *paths)
{
	AUTO_STRING_VEC string_vec files = {};

	expand_paths(input, &files);
	vec_foreach(file, &files) {
		/* A directory that was not expanded is the output of `perf record --threads`. */
		AUTO_STRING_VEC string_vec names = file_list_directory(*file, "data*");

		vec_push(paths, xstrdup(*file));
		vec_foreach(name, &names)
			vec_push(paths, xasprintf("%s/%s", *file, *name));
	}
	if (input->import.kallsyms)
		vec_push(paths, xstrdup(input->import.kallsyms));
	if (!profile)
		return;

	const char *root_path = input_get_binary_paths(input).symfs;

	vec_foreach(image, &profile->images) {
		if (image->kind != IMAGE_ELF)
			continue;
		vec_push(paths, xstrdup(image->path));
		if (root_path)
			vec_push(paths, xasprintf("%s/%s", root_path, image->path));
	}
}

struct error *input_load(const struct input *input, struct profile *profile)
{
	AUTO_FREE char *first_path = input_get_first_path(input);
	AUTO_STRING_VEC string_vec files = {};

	TRY(check_default_path(input, first_path));
	expand_paths(input, &files);
	TRY(load_with_progress(input, &files, profile));
	if (input->no_inline)
		profile_symbols_remove_inlined(profile->symbols);
	if (filter_is_set(&input->filter))
		apply_filter(input,
			     files.count == 1 ? load_get_display_name(first_path) : "the profiles",
			     profile);
	return nullptr;
}

static struct error *find_event(const struct profile *profile, const char *name, uint32_t *ret)
{
	AUTO_VEC(VEC(char)) event_names = {};

	for (*ret = 0; *ret < profile->events.count; ++*ret) {
		const char *candidate = profile->events.items[*ret].name;

		if (strcmp(candidate, name) == 0)
			return nullptr;
		vec_push(&event_names, ' ');
		vec_append(&event_names, candidate, strlen(candidate));
	}
	return error_create("the profile has no event '%s'. Available events:%.*s", name,
			    (int)event_names.count, event_names.items);
}

struct error *input_select_event(const struct input *input, const struct profile *profile,
				 uint32_t *ret)
{
	*ret = 0;
	if (!profile->events.count)
		return error_create("the profile has no events");
	if (input->event)
		return find_event(profile, input->event, ret);
	if (profile->events.count == 1)
		return nullptr;
	vec_foreach(event, &profile->events) {
		if (event->flags & PROFILE_EVENT_FLAG_DEFAULT) {
			*ret = event - profile->events.items;
			log_info("showing %s; --event chooses another", event->name);
			return nullptr;
		}
	}

	AUTO_FREE struct sample_totals *totals = sample_totals_compute_by_event(profile);
	for (uint32_t event = 1; event < profile->events.count; event++) {
		if (totals[event].sample_count > totals[*ret].sample_count)
			*ret = event;
	}
	log_info("showing %s, the event with the most samples; --event chooses another",
		 profile->events.items[*ret].name);
	return nullptr;
}
