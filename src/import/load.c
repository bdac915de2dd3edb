/* Opens input files, detects their formats, and calls the matching importer. */
#include "import/load.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/log.h"
#include "base/string_view.h"
#include "import/input_file.h"
#include "import/readers.h"
#include "profile/limits.h"
#include "profile/merge.h"
#include "profile_file/reader.h"

constexpr uint64_t MAX_STREAM_BYTES = 4 * GIB;

/* A format that is parsed from memory. perf.data is not one, because it is read as a stream. */
struct input_format {
	bool (*detect)(const void *head, size_t size);
	import_fn *import;
	bool is_text, is_recording;
};

/* The first format that matches is used. */
static const struct input_format input_formats[] = {
	{ .detect = profile_file_has_magic, .import = sonde_import, .is_recording = true },
	{ .detect = pprof_detect, .import = pprof_import },
	{ .detect = folded_detect_strictly, .import = folded_import, .is_text = true },
	{ .detect = perf_script_detect, .import = perf_script_import, .is_text = true },
	{ .detect = folded_detect, .import = folded_import, .is_text = true },
};

static const struct input_format *detect_format(const void *head, size_t size)
{
	for (size_t index = 0; index < ARRAY_SIZE(input_formats); index++) {
		if (input_formats[index].detect(head, size))
			return &input_formats[index];
	}
	return nullptr;
}

static struct error *create_unknown_format_error(void)
{
	return error_create("not a profile in a format that sonde reads");
}

static struct error *check_profile_head(const void *head, size_t size)
{
	bool is_profile = perf_data_has_magic(head, size) || detect_format(head, size);

	return is_profile ? nullptr : create_unknown_format_error();
}

static struct error *check_perf_data_head(const void *head, size_t size)
{
	if (perf_data_has_magic(head, size))
		return nullptr;
	return error_create("the file is not perf.data, the only format that has raw records. "
			    "'sonde script' prints the samples of any profile");
}

/* Maps the file if it is large and seekable. Otherwise, appends the remainder to its head. */
static struct error *import_entire_file(const struct input_format *format, struct input_file *file,
					struct profile *profile, struct error **ret_warning)
{
	AUTO(file_unmap) struct mapped_file mapping = {};

	if (file->head.count == FILE_HEAD_SIZE &&
	    lseek(file->fd, 0, SEEK_CUR) == (off_t)FILE_HEAD_SIZE)
		TRY(file_map(file->fd, &mapping));
	if (!mapping.size)
		TRY(file_read_to_end(file->fd, MAX_STREAM_BYTES, &file->head));

	const char *bytes = mapping.size ? mapping.bytes : file->head.items;
	size_t size = mapping.size ?: file->head.count;

	/* The last line of a truncated text is incomplete, and could end in part of a count. */
	while (format->is_text && file->warning && size && bytes[size - 1] != '\n')
		size--;
	return format->import((struct import_input){ bytes, size, file->compressed_size ?: size },
			      profile, ret_warning);
}

/*
 * A recording is not rejected for its inlined calls, because its recorder could not know in advance
 * how many of them the debug information describes.
 */
static struct error *check_recording_limits(struct profile *profile)
{
	TRY(profile_check_names(profile));

	struct error *inline_error = profile_check_stacks(profile);

	if (!inline_error)
		return nullptr;
	profile_symbols_remove_inlined(profile->symbols);

	struct error *error = profile_check_stacks(profile);

	if (!error)
		log_warning("inlined calls are omitted, because %s", inline_error->message);
	error_free(inline_error);
	return error;
}

static struct perf_data_source make_perf_data_source(const struct input_file *file)
{
	return (struct perf_data_source){
		.fd = file->fd,
		.head = file->head.items,
		.head_size = file->head.count,
		.compressed_size = file->compressed_size,
	};
}

static struct error *read_profile(struct input_file *file, const struct import_options *options,
				  struct profile *profile, struct error **ret_warning)
{
	if (file->is_directory && !perf_data_is_recording_directory(file->fd))
		return error_create("the directory contains no .sonde files");
	TRY(input_file_read_head(file, check_profile_head));
	if (file->is_directory || perf_data_has_magic(file->head.items, file->head.count)) {
		TRY(perf_data_import(make_perf_data_source(file), options, profile, ret_warning));
		return check_recording_limits(profile);
	}

	const struct input_format *format = detect_format(file->head.items, file->head.count);
	if (!format)
		return create_unknown_format_error();
	TRY(import_entire_file(format, file, profile, ret_warning));
	if (format->is_recording)
		return check_recording_limits(profile);
	return profile_check_names(profile) ?: profile_check_stacks(profile);
}

static struct error *read_records(struct input_file *file, struct perf_data_header *header,
				  struct perf_data_handler handler, struct error **ret_warning)
{
	TRY(input_file_read_head(file, check_perf_data_head));
	if (!file->is_directory)
		TRY(check_perf_data_head(file->head.items, file->head.count));
	return perf_data_read(make_perf_data_source(file), header, handler, ret_warning);
}

/* If the compressed data of `file` ended early, that is the cause of `error` or of `*warning`. */
static struct error *attribute_to_decompression(struct input_file *file, struct error *error,
						struct error **warning)
{
	if (!file->warning)
		return error;
	error = error_wrap(error, "%s", file->warning->message);
	error_free(*warning);
	*warning = MOVE_POINTER(file->warning);
	return error;
}

const char *load_get_display_name(const char *path)
{
	return input_file_is_standard_input(path) ? "standard input" : path;
}

/* Returns `error` prefixed with the file's name, or else logs `warning`. Consumes both. */
static struct error *report_result(const char *path, struct error *error, struct error *warning)
{
	const char *name = load_get_display_name(path);

	if (warning && !error)
		log_warning("%s: %s\nWhat could be read is shown.", name, warning->message);
	error_free(warning);
	return error_wrap(error, "%s", name);
}

static struct error *load_file(const char *path, const struct import_options *options,
			       struct load_observer observer, struct profile *profile)
{
	AUTO(input_file_close) struct input_file file;
	struct error *warning = nullptr;

	TRY(input_file_open(&file, path));
	if (observer.begin_file)
		observer.begin_file(observer.context);

	struct error *error = read_profile(&file, options, profile, &warning);

	error = attribute_to_decompression(&file, error, &warning);
	if (observer.end_file)
		observer.end_file(observer.context);
	return report_result(path, error, warning);
}

/* Returns the length of `file_name` without its compressor's suffix, or 0 if it is no .sonde file.
 */
static size_t get_uncompressed_name_length(const char *file_name)
{
	size_t length = decompress_get_stem_length(file_name);
	struct string_view stem = { file_name, file_name + length };

	return string_view_remove_suffix(&stem, ".sonde") ? length : 0;
}

/*
 * Returns whether `error` concerns only the data of one .sonde file: the file is empty or corrupt,
 * or it is an interval that a running recorder has removed since the directory was listed.
 */
static bool is_unreadable_interval(const char *path, const struct error *error)
{
	if (error->errno_value == ENOENT)
		return fnmatch(INTERVAL_NAME_PATTERN, basename(path), 0) == 0;
	return !error->errno_value && get_uncompressed_name_length(path);
}

struct error *load_profiles(const string_vec *files, const struct import_options *options,
			    struct load_observer observer, struct profile *profile)
{
	if (files->count == 1)
		return load_file(files->items[0], options, observer, profile);

	/* A row observer's data is indexed by row, and merging reorders the rows. */
	struct import_options file_options = *options;
	size_t loaded_count = 0;

	file_options.observer = (struct row_observer){};
	vec_foreach(path, files) {
		AUTO_PROFILE struct profile *file_profile = profile_create();
		struct error *error = load_file(*path, &file_options, observer, file_profile);
		bool is_last_candidate = !loaded_count && path == vec_get_last(files);

		if (error && (is_last_candidate || !is_unreadable_interval(*path, error)))
			return error;
		if (error) {
			log_warning("%s\nThat file is skipped.", error->message);
			error_free(error);
			continue;
		}
		loaded_count++;
		profile_merge(profile, file_profile);
		if (profile->events.count > UINT16_MAX)
			return error_create("the profiles have more than %d events", UINT16_MAX);
	}
	profile_sort_samples(profile);
	return nullptr;
}

struct error *load_perf_data_records(const char *path, struct perf_data_header *header,
				     struct perf_data_handler handler)
{
	AUTO(input_file_close) struct input_file file;
	struct error *warning = nullptr;

	TRY(input_file_open(&file, path));

	struct error *error = read_records(&file, header, handler, &warning);

	error = attribute_to_decompression(&file, error, &warning);
	return report_result(path, error, warning);
}

void load_expand_path(string_vec *files, const char *path)
{
	AUTO_STRING_VEC string_vec file_names = file_list_directory(path, "*.sonde*");
	AUTO(string_table_free) struct string_table uncompressed_names = {};

	/* zstd keeps the original beside the compressed copy. Only the first of them is read. */
	vec_foreach(file_name, &file_names) {
		uint32_t next_id = string_table_get_count(&uncompressed_names);

		if (string_table_intern_bytes(&uncompressed_names, *file_name,
					      get_uncompressed_name_length(*file_name)) == next_id)
			vec_push(files, xasprintf("%s/%s", path, *file_name));
	}
	if (!uncompressed_names.entries.count)
		vec_push(files, xstrdup(path));
}
