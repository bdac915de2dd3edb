/* Converts an unpacked pprof message to a profile. */
#include <inttypes.h>
#include <stdckdint.h>

#include "base/map.h"
#include "base/string_view.h"
#include "import/imported.h"
#include "import/pprof_message.h"
#include "import/readers.h"
#include "profile/limits.h"

constexpr size_t MAX_SAMPLE_TYPE_COUNT = 1024;

/* The indexes into Sample.value of one event's weight and sample count. */
struct value_indexes {
	uint32_t weight;
	uint32_t count; /* NO_ID if the event has no count */
};

/* The labels of a sample that identify its thread. The struct has no padding. */
struct thread_labels {
	int64_t comm_index;
	uint32_t pid, tid;
};

struct pprof_reader {
	struct profile *profile;
	const Pprof__Profile *message;
	/* These map a pprof id to its message. */
	struct map mappings, functions;
	/* These map a pprof id to the id in `profile`. */
	struct map images, locations;
	VEC(struct value_indexes) value_indexes; /* by event */
	/* Maps a string index to its id in the profile's symbols, so that each is hashed once. */
	struct map name_ids;
	/* Interns each `struct thread_labels`. Its id minus one indexes `thread_by_labels`. */
	struct string_table thread_labels;
	u32_vec thread_by_labels;
	uint64_t stored_size, value_sum;
	bool has_invalid_string_index;
};

static const char *get_string(struct pprof_reader *reader, int64_t index)
{
	if ((uint64_t)index < reader->message->n_string_table)
		return reader->message->string_table[index];
	reader->has_invalid_string_index = true;
	return "";
}

/* Checks the string at `index` before it is copied as the name of a thread, image or event. */
static struct error *check_label(struct pprof_reader *reader, int64_t index)
{
	return profile_check_label_length(strlen(get_string(reader, index)));
}

static uint32_t intern_name(struct pprof_reader *reader, int64_t index)
{
	uint32_t id = map_get_id(&reader->name_ids, index);

	if (id == NO_ID) {
		id = imported_intern_name(reader->profile,
					  string_view_from_string(get_string(reader, index)));
		map_put_id(&reader->name_ids, index, id);
	}
	return id;
}

static bool is_string_equal(struct pprof_reader *reader, int64_t index, const char *string)
{
	return strcmp(get_string(reader, index), string) == 0;
}

/* Returns the index of the first samples/count type, or NO_ID. */
static uint32_t find_sample_count_type(struct pprof_reader *reader)
{
	for (size_t index = 0; index < reader->message->n_sample_type; index++) {
		const Pprof__ValueType *type = reader->message->sample_type[index];

		if (is_string_equal(reader, type->type, "samples") &&
		    is_string_equal(reader, type->unit, "count"))
			return index;
	}
	return NO_ID;
}

/*
 * Adds an event for each sample type. A type with the unit "count" is also the sample count of the
 * types after it, as alloc_objects is for alloc_space.
 */
static void add_events(struct pprof_reader *reader)
{
	const Pprof__Profile *message = reader->message;
	uint32_t count_index = find_sample_count_type(reader);
	uint32_t default_event = NO_ID;
	/* samples/count becomes an event only if it is the sole type. */
	uint32_t skipped_index = message->n_sample_type > 1 ? count_index : NO_ID;

	for (size_t index = 0; index < message->n_sample_type; index++) {
		const Pprof__ValueType *type = message->sample_type[index];
		const char *unit = get_string(reader, type->unit);
		AUTO_FREE char *name =
			xasprintf("%s%s%s", get_string(reader, type->type), *unit ? "/" : "", unit);
		struct profile_event event = { .name = name, .flags = PROFILE_EVENT_FLAG_STACKS };

		if (strcmp(unit, "count") == 0)
			count_index = index;
		if (index == skipped_index)
			continue;
		if (strcmp(unit, "nanoseconds") == 0)
			event.flags |= PROFILE_EVENT_FLAG_TIME;
		if (message->period_type && message->period_type->type == type->type)
			event.period = MAX(message->period, 0);
		if (message->default_sample_type && message->default_sample_type == type->type)
			default_event = reader->value_indexes.count;
		profile_add_event(reader->profile, event);
		vec_push(&reader->value_indexes, (struct value_indexes){ index, count_index });
	}
	reader->profile->events.items[MIN(default_event, reader->value_indexes.count - 1)].flags |=
		PROFILE_EVENT_FLAG_DEFAULT;
}

/* Returns an unknown id unless `string` is hexadecimal, because Go's build ids are not GNU's. */
static struct build_id parse_build_id(const char *string)
{
	struct build_id id = {};

	for (uint64_t byte; *string && id.size < BUILD_ID_MAX_SIZE; string += 2) {
		if (!string_view_parse_u64((struct string_view){ string, string + 2 }, 16, &byte))
			return (struct build_id){};
		id.bytes[id.size++] = byte;
	}
	return id;
}

static void add_mapping(struct pprof_reader *reader, Pprof__Mapping *mapping)
{
	const char *path = get_string(reader, mapping->filename);
	struct profile_image image = {
		.path = path,
		.kind = imported_classify_image(path, mapping->memory_start),
		.build_id = parse_build_id(get_string(reader, mapping->build_id)),
	};

	if (image.kind == IMAGE_NONE)
		return;
	map_put_pointer(&reader->mappings, mapping->id, mapping);
	map_put_id(&reader->images, mapping->id, profile_add_image(reader->profile, image));
}

static struct error *add_location(struct pprof_reader *reader, const Pprof__Location *source)
{
	const Pprof__Mapping *mapping = map_get_pointer(&reader->mappings, source->mapping_id);
	size_t frame_count = MAX(source->n_line, 1);
	AUTO_FREE struct imported_frame *frames = xcalloc(frame_count, sizeof(*frames));
	struct location location = { .offset = source->address };

	if (mapping) {
		location.image = map_get_id(&reader->images, mapping->id);
		if (reader->profile->images.items[location.image].kind == IMAGE_ELF &&
		    source->address >= mapping->memory_start)
			location.offset += mapping->file_offset - mapping->memory_start;
	}
	TRY(profile_check_inline_depth(frame_count));
	for (size_t index = 0; index < source->n_line; index++) {
		const Pprof__Line *line = source->line[index];
		const Pprof__Function *function =
			map_get_pointer(&reader->functions, line->function_id);

		if (!function)
			return error_create("location %" PRIu64
					    " refers to the undefined function %" PRIu64,
					    source->id, line->function_id);
		frames[index] = (struct imported_frame){
			.name = intern_name(reader, function->name ?: function->system_name),
			.file = intern_name(reader, function->filename),
			.line = CLAMP(line->line, 0, UINT32_MAX),
		};
	}
	map_put_id(&reader->locations, source->id,
		   imported_add_location(reader->profile, location, location.offset, frames,
					 frame_count));
	return nullptr;
}

static uint32_t parse_numeric_label(struct pprof_reader *reader, const Pprof__Label *label)
{
	constexpr size_t MAX_DIGIT_COUNT = 32;
	const char *text = get_string(reader, label->str);
	uint64_t number = label->str ? NO_ID : (uint64_t)label->num;

	string_view_parse_u64((struct string_view){ text, text + strnlen(text, MAX_DIGIT_COUNT) },
			      10, &number);
	return MIN(number, NO_ID);
}

static struct thread_labels parse_thread_labels(struct pprof_reader *reader,
						const Pprof__Sample *sample)
{
	struct thread_labels labels = { .pid = NO_ID, .tid = NO_ID };

	for (size_t index = 0; index < sample->n_label; index++) {
		const Pprof__Label *label = sample->label[index];
		const char *key = get_string(reader, label->key);

		if (!strcmp(key, "pid"))
			labels.pid = parse_numeric_label(reader, label);
		else if (!strcmp(key, "tid") || !strcmp(key, "thread_id") ||
			 !strcmp(key, "thread id"))
			labels.tid = parse_numeric_label(reader, label);
		else if (!strcmp(key, "comm") || !strcmp(key, "thread") ||
			 !strcmp(key, "thread_name") || !strcmp(key, "thread name"))
			labels.comm_index = label->str;
	}
	return labels;
}

static struct error *intern_thread(struct pprof_reader *reader, const Pprof__Sample *sample,
				   uint32_t *ret)
{
	struct thread_labels labels = parse_thread_labels(reader, sample);
	uint32_t id = string_table_intern_bytes(&reader->thread_labels, (const char *)&labels,
						sizeof(labels));

	if (id > reader->thread_by_labels.count) {
		struct profile_thread thread = {
			.comm = labels.comm_index ? get_string(reader, labels.comm_index) : "",
			.pid = labels.pid,
			.tid = labels.tid,
		};

		TRY(profile_check_label_length(strlen(thread.comm)));
		vec_push(&reader->thread_by_labels, profile_intern_thread(reader->profile, thread));
	}
	*ret = reader->thread_by_labels.items[id - 1];
	return nullptr;
}

static struct error *check_values(struct pprof_reader *reader, const Pprof__Sample *sample)
{
	if (sample->n_value != reader->message->n_sample_type)
		return error_create(
			"found %zu values, expected one for each of the %zu sample types",
			sample->n_value, reader->message->n_sample_type);
	for (size_t index = 0; index < sample->n_value; index++) {
		if (sample->value[index] < 0)
			return error_create("value %" PRId64
					    " is negative, as in the difference of two profiles: "
					    "load one of the two instead",
					    sample->value[index]);
		if (ckd_add(&reader->value_sum, reader->value_sum, sample->value[index]))
			return error_create("the sum of the values overflows 64 bits");
	}
	return nullptr;
}

static struct error *add_sample(struct pprof_reader *reader, const Pprof__Sample *sample)
{
	struct sample_row row = { .stack = STACK_TERMINATION_UNVERIFIED, .cpu = NO_ID };

	TRY(check_values(reader, sample));
	TRY(profile_check_stack_depth(sample->n_location_id));
	TRY(intern_thread(reader, sample, &row.thread));
	for (size_t index = sample->n_location_id; index--;) {
		uint32_t location = map_get_id(&reader->locations, sample->location_id[index]);

		if (location == NO_ID)
			return error_create("location %" PRIu64 " is undefined",
					    sample->location_id[index]);
		row.stack = profile_intern_node(reader->profile, row.stack, location);
	}
	vec_foreach(indexes, &reader->value_indexes) {
		row.event = indexes - reader->value_indexes.items;
		row.weight = sample->value[indexes->weight];
		if (row.weight)
			profile_add_aggregated_sample(
				reader->profile, &row,
				indexes->count == NO_ID ? 1
							: MAX(sample->value[indexes->count], 1));
	}
	return imported_check_expansion(reader->profile, reader->stored_size);
}

static struct error *convert_message(struct pprof_reader *reader)
{
	const Pprof__Profile *message = reader->message;

	if (!message->n_sample_type || message->n_sample_type > MAX_SAMPLE_TYPE_COUNT)
		return error_create("the pprof profile has %zu sample types, expected 1 to %zu",
				    message->n_sample_type, MAX_SAMPLE_TYPE_COUNT);
	for (size_t index = 0; index < message->n_sample_type; index++) {
		TRY(check_label(reader, message->sample_type[index]->type));
		TRY(check_label(reader, message->sample_type[index]->unit));
	}
	add_events(reader);
	for (size_t index = 0; index < message->n_mapping; index++) {
		TRY(check_label(reader, message->mapping[index]->filename));
		add_mapping(reader, message->mapping[index]);
	}
	for (size_t index = 0; index < message->n_function; index++)
		map_put_pointer(&reader->functions, message->function[index]->id,
				message->function[index]);
	for (size_t index = 0; index < message->n_location; index++)
		TRY(add_location(reader, message->location[index]));
	for (size_t index = 0; index < message->n_sample; index++)
		TRY(error_wrap(add_sample(reader, message->sample[index]), "sample %zu",
			       index + 1));
	reader->profile->header[HEADER_SOURCE] = "pprof";
	reader->profile->start_realtime_ns = MAX(message->time_nanos, 0);
	reader->profile->end_timestamp_ns = MAX(message->duration_nanos, 0);
	if (reader->has_invalid_string_index)
		return error_create("a string index exceeds the pprof string table of %zu entries",
				    message->n_string_table);
	return nullptr;
}

struct error *pprof_import(struct import_input input, struct profile *profile,
			   struct error **ret_warning)
{
	AUTO(arena_free) struct arena arena = {};
	Pprof__Profile *message = nullptr;

	*ret_warning = nullptr;
	TRY(pprof_unpack(input, &arena, &message));

	struct pprof_reader reader = { .profile = profile,
				       .message = message,
				       .stored_size = input.stored_size };
	struct error *error = convert_message(&reader);

	map_free(&reader.mappings);
	map_free(&reader.functions);
	map_free(&reader.images);
	map_free(&reader.locations);
	map_free(&reader.name_ids);
	string_table_free(&reader.thread_labels);
	vec_free(&reader.thread_by_labels);
	vec_free(&reader.value_indexes);
	return error;
}
