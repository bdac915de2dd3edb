/* Parses the event attrs and feature sections of perf.data. */
#include "perf_data/header.h"

#include <inttypes.h>

constexpr size_t MAX_EVENT_COUNT = 65536;
constexpr size_t MAX_EVENT_ID_COUNT = 1 << 24;
constexpr size_t SECTION_SIZE = 16;
constexpr uint64_t EVENT_UPDATE_NAME = 2;

/* Interns the string that fills `cursor` or ends at its first NUL. */
static const char *intern_string(struct perf_data_header *header, struct cursor cursor)
{
	size_t size = cursor_get_remaining(&cursor);
	const char *text = size ? cursor_read_bytes(&cursor, size) : "";

	return string_table_get(&header->strings, string_table_intern_bytes(&header->strings, text,
									    strnlen(text, size)));
}

static const char *read_string(struct perf_data_header *header, struct cursor *cursor)
{
	return intern_string(header, cursor_read_slice(cursor, cursor_read_u32(cursor)));
}

static struct error *add_event(struct perf_data_header *header, struct cursor attr,
			       struct cursor ids)
{
	struct perf_data_event event = { .attr = event_attr_parse(attr) };
	size_t id_count = cursor_get_remaining(&ids) / sizeof(uint64_t);

	if (header->events.count == MAX_EVENT_COUNT ||
	    header->event_index_by_id.count + id_count > MAX_EVENT_ID_COUNT)
		return error_create("the header exceeds the limit of %zu events or %zu event ids",
				    MAX_EVENT_COUNT, MAX_EVENT_ID_COUNT);
	event.attr.event_index = header->events.count;
	vec_push(&header->events, event);
	for (size_t i = 0; i < id_count; i++)
		map_put_id(&header->event_index_by_id, cursor_read_u64(&ids),
			   event.attr.event_index);
	return nullptr;
}

static void read_build_id(struct perf_data_header *header, struct perf_record record)
{
	constexpr size_t ID_FIELD_SIZE = 24;
	unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	cursor_read_u32(&record.body); /* the pid */
	const uint8_t *id = cursor_read_bytes(&record.body, ID_FIELD_SIZE);
	if (!id || mode > PERF_RECORD_MISC_USER)
		return;

	size_t size = record.misc & MISC_BUILD_ID_HAS_SIZE
			      ? MIN(id[PERF_BUILD_ID_SIZE], PERF_BUILD_ID_SIZE)
			      : PERF_BUILD_ID_SIZE;
	vec_push(&header->build_ids, (struct perf_data_build_id){
					     .path = intern_string(header, record.body),
					     .id = build_id_from_bytes(id, size),
					     .is_kernel = mode == PERF_RECORD_MISC_KERNEL,
				     });
}

static void read_build_ids(struct perf_data_header *header, struct cursor cursor)
{
	while (cursor_get_remaining(&cursor) >= RECORD_HEADER_SIZE) {
		size_t size =
			perf_record_get_size(cursor.data + cursor.offset, cursor.needs_byte_swap);
		const void *bytes = cursor_read_bytes(&cursor, size);

		if (!bytes || size < RECORD_HEADER_SIZE)
			return;
		read_build_id(header, perf_record_from_header(bytes, cursor.needs_byte_swap));
	}
}

static void read_command(struct perf_data_header *header, struct cursor cursor)
{
	AUTO_VEC(byte_vec) command = {};

	for (uint32_t count = cursor_read_u32(&cursor); count && !cursor.has_failed; count--) {
		const char *argument = read_string(header, &cursor);

		if (command.count > 0)
			vec_push(&command, ' ');
		vec_append(&command, argument, strlen(argument));
	}
	header->command = intern_string(header, cursor_create(command.items, command.count, false));
}

static void read_event_names(struct perf_data_header *header, struct cursor cursor)
{
	uint32_t count = cursor_read_u32(&cursor);
	uint32_t attr_size = cursor_read_u32(&cursor);

	for (size_t i = 0; i < count && !cursor.has_failed; i++) {
		cursor_read_bytes(&cursor, attr_size);

		uint32_t id_count = cursor_read_u32(&cursor);
		const char *name = read_string(header, &cursor);
		struct cursor ids = cursor_read_slice(&cursor, id_count * sizeof(uint64_t));
		uint32_t event_index =
			map_get_id(&header->event_index_by_id, cursor_read_u64(&ids));

		if (event_index == NO_ID)
			event_index = i;
		if (!cursor.has_failed && *name && event_index < header->events.count)
			header->events.items[event_index].name = name;
	}
}

static void read_feature(struct perf_data_header *header, uint64_t feature, struct cursor cursor)
{
	const char **string_by_feature[] = {
		[FEATURE_HOST] = &header->host,
		[FEATURE_KERNEL] = &header->kernel_release,
		[FEATURE_VERSION] = &header->version,
		[FEATURE_ARCH] = &header->arch,
	};

	if (feature < ARRAY_SIZE(string_by_feature) && string_by_feature[feature]) {
		*string_by_feature[feature] = read_string(header, &cursor);
	} else if (feature == FEATURE_TRACING_DATA) {
		vec_append(&header->tracing_data, cursor.data + cursor.offset,
			   cursor_get_remaining(&cursor));
	} else if (feature == FEATURE_BUILD_ID) {
		read_build_ids(header, cursor);
	} else if (feature == FEATURE_COMMAND) {
		read_command(header, cursor);
	} else if (feature == FEATURE_EVENT_NAMES) {
		read_event_names(header, cursor);
	} else if (feature == FEATURE_CLOCK) {
		cursor_read_u64(&cursor); /* the version and the clock id */
		header->reference_realtime_ns = cursor_read_u64(&cursor);
		header->reference_timestamp_ns = cursor_read_u64(&cursor);
	} else if (feature == FEATURE_DIRECTORY_FORMAT) {
		header->is_directory = true;
	} else if (feature > FEATURE_LAST) {
		header->unknown_feature_count++;
	}
}

/* Reads a perf_file_section (offset and size) from `table`, and returns that range of `file`. */
static struct cursor read_section(struct cursor file, struct cursor *table)
{
	uint64_t offset = cursor_read_u64(table);
	uint64_t size = cursor_read_u64(table);

	cursor_seek(&file, table->has_failed ? UINT64_MAX : offset);
	return cursor_read_slice(&file, size);
}

/*
 * Reads the feature bitmap, an array of `long` on the recording machine. perf always sets
 * FEATURE_HOST, so the position of that bit shows whether a `long` has 32 or 64 bits.
 */
static void read_feature_bitmap(struct cursor cursor, uint64_t bits[FEATURE_BITS / 64])
{
	struct cursor cursor_32 = cursor;

	for (size_t i = 0; i < FEATURE_BITS / 64; i++)
		bits[i] = cursor_read_u64(&cursor);
	if (bits[0] & BIT(FEATURE_HOST))
		return;
	for (size_t i = 0; i < FEATURE_BITS / 64 && (bits[0] & BIT(32 + FEATURE_HOST) || i); i++) {
		bits[i] = cursor_read_u32(&cursor_32);
		bits[i] |= (uint64_t)cursor_read_u32(&cursor_32) << 32;
	}
}

static struct error *read_features(struct perf_data_header *header, struct cursor file,
				   struct cursor bitmap, uint64_t table_offset)
{
	struct cursor table = file;
	uint64_t bits[FEATURE_BITS / 64];
	bool is_complete = true;

	read_feature_bitmap(bitmap, bits);
	cursor_seek(&table, table_offset);
	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!(bits[feature / 64] & BIT(feature % 64)))
			continue;

		struct cursor section = read_section(file, &table);
		if (section.has_failed)
			is_complete = false;
		else
			read_feature(header, feature, section);
	}
	return is_complete
		       ? nullptr
		       : error_create(
				 "the file is truncated in the feature sections after its records");
}

static struct error *read_events(struct perf_data_header *header, struct cursor file,
				 struct cursor attrs, uint64_t entry_size)
{
	if (attrs.has_failed || entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE ||
	    entry_size > attrs.size)
		return error_create(
			"the perf.data header is truncated or corrupt: no event attr of %" PRIu64
			" bytes can be read",
			entry_size);

	/* The id sections may overlap, so their total size needs a limit of its own. */
	for (size_t total_ids_size = 0; cursor_get_remaining(&attrs) >= entry_size;) {
		struct cursor attr = cursor_read_slice(&attrs, entry_size - SECTION_SIZE);
		struct cursor ids = read_section(file, &attrs);

		total_ids_size += ids.size;
		if (total_ids_size > file.size)
			return error_create("the perf.data header is corrupt: the event ids take "
					    "more than the file's %zu bytes",
					    file.size);
		TRY(add_event(header, attr, ids));
	}
	return nullptr;
}

struct error *perf_data_header_read_file(struct perf_data_header *header, struct cursor file,
					 struct cursor *ret_records, struct error **ret_warning)
{
	struct cursor cursor = file;

	cursor_read_u64(&cursor); /* the magic */
	uint64_t header_size = cursor_read_u64(&cursor);
	uint64_t entry_size = cursor_read_u64(&cursor);
	TRY(read_events(header, file, read_section(file, &cursor), entry_size));

	uint64_t offset = cursor_read_u64(&cursor);
	uint64_t size = cursor_read_u64(&cursor);
	if (cursor.has_failed || offset > file.size)
		return error_create("the file is truncated at byte %zu, before its records start",
				    file.size);
	cursor_read_bytes(&cursor, SECTION_SIZE); /* the obsolete event_types section */
	cursor.size = MAX(cursor.offset, MIN(cursor.size, header_size));

	/* perf writes the size last. The main file of a directory may have no records. */
	bool is_unfinished = !size || size > file.size - offset;
	*ret_records = cursor_create(file.data + offset, is_unfinished ? file.size - offset : size,
				     file.needs_byte_swap);
	if (!is_unfinished)
		*ret_warning = read_features(header, file, cursor, offset + size);
	else if (size)
		*ret_warning = error_create("the file is truncated: %" PRIu64
					    " bytes of records are missing",
					    size - ret_records->size);
	else
		*ret_warning = error_create("the data size in the header is 0: perf was killed "
					    "before it wrote the build ids and host details");
	return nullptr;
}

static struct error *read_attr_record(struct perf_data_header *header, struct cursor body)
{
	struct cursor size_field = body;

	cursor_seek(&size_field, offsetof(struct perf_event_attr, size));

	uint32_t attr_size = cursor_read_u32(&size_field) ?: PERF_ATTR_SIZE_VER0;
	struct cursor attr = cursor_read_slice(&body, attr_size);
	if (attr.has_failed)
		return error_create(
			"an attr record is corrupt: it is too short for an attr of %" PRIu32
			" bytes",
			attr_size);
	return add_event(header, attr, body);
}

static void read_feature_record(struct perf_data_header *header, struct cursor body)
{
	uint64_t feature = cursor_read_u64(&body);

	/* A record without data marks the end of the features. */
	if (cursor_get_remaining(&body))
		read_feature(header, feature, body);
}

static void read_event_update_record(struct perf_data_header *header, struct cursor body)
{
	if (cursor_read_u64(&body) != EVENT_UPDATE_NAME)
		return;

	uint32_t event_index = map_get_id(&header->event_index_by_id, cursor_read_u64(&body));
	if (event_index != NO_ID)
		header->events.items[event_index].name = intern_string(header, body);
}

struct error *perf_data_header_read_record(struct perf_data_header *header,
					   struct perf_record record)
{
	if (record.type == RECORD_ATTR)
		return read_attr_record(header, record.body);
	if (record.type == RECORD_FEATURE)
		read_feature_record(header, record.body);
	else if (record.type == RECORD_BUILD_ID)
		read_build_id(header, record);
	else if (record.type == RECORD_EVENT_UPDATE)
		read_event_update_record(header, record.body);
	return nullptr;
}

const struct event_attr *perf_data_header_find_attr(const struct perf_data_header *header,
						    const struct perf_record *record)
{
	if (!header->events.count)
		return nullptr;

	/* perf gives the id the same position in the records of all events. */
	const struct event_attr *first_attr = &header->events.items[0].attr;
	uint64_t id = header->events.count > 1 ? perf_record_get_event_id(first_attr, record) : 0;
	uint32_t event_index = id ? map_get_id(&header->event_index_by_id, id) : 0;

	if (event_index != NO_ID)
		return &header->events.items[event_index].attr;
	return record->type == PERF_RECORD_SAMPLE ? nullptr : first_attr;
}

void perf_data_header_free(struct perf_data_header *header)
{
	vec_free(&header->events);
	map_free(&header->event_index_by_id);
	vec_free(&header->build_ids);
	vec_free(&header->tracing_data);
	string_table_free(&header->strings);
}
