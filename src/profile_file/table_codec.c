/* Encodes and decodes the header, the statistics, and the event, image and thread tables. */
#include "profile_file/codec.h"

static void encode_header(const struct profile *profile, struct column_batch *batch)
{
	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++)
		column_batch_write_string(batch, COLUMN_HEADER, profile->header[field]);
	column_batch_write_varint(batch, COLUMN_TIMES, profile->start_realtime_ns);
	column_batch_write_varint(batch, COLUMN_TIMES, profile->start_timestamp_ns);
	column_batch_write_varint(batch, COLUMN_TIMES, profile->end_timestamp_ns);
	for (size_t stat = 0; stat < RECORDING_STAT_COUNT; stat++)
		column_batch_write_varint(batch, COLUMN_RECORDING_STATS, profile->stats[stat]);
}

/* A file from another version may have fewer or more header fields, times and statistics. */
static void decode_header(struct column_reader *reader, struct profile *profile)
{
	uint64_t *time_fields[] = { &profile->start_realtime_ns, &profile->start_timestamp_ns,
				    &profile->end_timestamp_ns };

	for (size_t index = 0;
	     index < HEADER_FIELD_COUNT && column_reader_get_remaining(reader, COLUMN_HEADER);
	     index++)
		profile->header[index] = profile_intern_string(
			profile, column_reader_read_string(reader, COLUMN_HEADER));
	for (size_t index = 0;
	     index < ARRAY_SIZE(time_fields) && column_reader_get_remaining(reader, COLUMN_TIMES);
	     index++)
		*time_fields[index] = column_reader_read_varint(reader, COLUMN_TIMES);
	for (size_t index = 0; index < RECORDING_STAT_COUNT &&
			       column_reader_get_remaining(reader, COLUMN_RECORDING_STATS);
	     index++)
		profile->stats[index] = column_reader_read_varint(reader, COLUMN_RECORDING_STATS);
}

static void encode_content_id(struct column_batch *batch, size_t image_index,
			      const struct content_id *id)
{
	if (!content_id_is_known(id))
		return;
	column_batch_write_varint(batch, COLUMN_CONTENT_IDS, image_index);
	column_batch_write_varint(batch, COLUMN_CONTENT_IDS, id->load_size_bytes);
	column_batch_write_varint(batch, COLUMN_CONTENT_IDS, id->load_hash);
	column_batch_write_varint(batch, COLUMN_CONTENT_IDS, id->symtab_hash);
	column_batch_write_varint(batch, COLUMN_CONTENT_IDS, id->dwarf_hash);
	column_batch_write_varint(batch, COLUMN_CONTENT_IDS, id->debuglink_crc);
}

static bool decode_content_id(struct column_reader *reader, struct profile *profile)
{
	uint64_t image_index = column_reader_read_varint(reader, COLUMN_CONTENT_IDS);

	if (image_index >= profile->images.count ||
	    profile->images.items[image_index].kind != IMAGE_ELF)
		return false;

	struct content_id *id = &profile->images.items[image_index].content_id;

	id->load_size_bytes = column_reader_read_varint(reader, COLUMN_CONTENT_IDS);
	id->load_hash = column_reader_read_varint(reader, COLUMN_CONTENT_IDS);
	id->symtab_hash = column_reader_read_varint(reader, COLUMN_CONTENT_IDS);
	id->dwarf_hash = column_reader_read_varint(reader, COLUMN_CONTENT_IDS);
	id->debuglink_crc = column_reader_read_varint(reader, COLUMN_CONTENT_IDS);
	return content_id_is_known(id);
}

static void encode_event(struct column_batch *batch, const struct profile_event *event)
{
	column_batch_write_string(batch, COLUMN_EVENTS, event->name);
	column_batch_write_varint(batch, COLUMN_EVENTS, event->period);
	column_batch_write_varint(batch, COLUMN_EVENTS, event->flags);
}

static bool decode_event(struct column_reader *reader, struct profile *profile)
{
	struct profile_event event = {};

	event.name = column_reader_read_string(reader, COLUMN_EVENTS);
	event.period = column_reader_read_varint(reader, COLUMN_EVENTS);
	event.flags = column_reader_read_varint(reader, COLUMN_EVENTS);
	return profile_add_event(profile, event) <= UINT16_MAX;
}

static void encode_loss(struct column_batch *batch, const struct loss_interval *loss)
{
	column_batch_write_varint(batch, COLUMN_LOSSES, loss->start_ns);
	column_batch_write_varint(batch, COLUMN_LOSSES, loss->end_ns - loss->start_ns);
}

static bool decode_loss(struct column_reader *reader, struct profile *profile)
{
	uint64_t start_ns = column_reader_read_varint(reader, COLUMN_LOSSES);
	uint64_t duration_ns = column_reader_read_varint(reader, COLUMN_LOSSES);

	vec_push(&profile->losses, (struct loss_interval){ start_ns, start_ns + duration_ns });
	return true;
}

static void encode_image(struct column_batch *batch, const struct profile_image *image)
{
	column_batch_write_string(batch, COLUMN_IMAGES, image->path);
	column_batch_write_varint(batch, COLUMN_IMAGES, image->kind);
	column_batch_write_varint(batch, COLUMN_IMAGES, image->build_id.size);
	vec_append(&batch->bytes[COLUMN_IMAGES], image->build_id.bytes, image->build_id.size);
}

static bool decode_image(struct column_reader *reader, struct profile *profile)
{
	const char *path = column_reader_read_string(reader, COLUMN_IMAGES);
	uint64_t kind = column_reader_read_varint(reader, COLUMN_IMAGES);
	uint64_t build_id_size = column_reader_read_varint(reader, COLUMN_IMAGES);
	const void *build_id = cursor_read_bytes(&reader->bytes[COLUMN_IMAGES], build_id_size);

	if (!build_id || kind >= IMAGE_KIND_COUNT)
		return false;

	struct profile_image image = {
		.path = path,
		.kind = kind,
		.build_id = build_id_from_bytes(build_id, build_id_size),
	};
	return profile_add_image(profile, image) < MAX_TABLE_ITEM_COUNT;
}

static void encode_thread(struct column_batch *batch, const struct profile_thread *thread)
{
	column_batch_write_string(batch, COLUMN_THREADS, thread->comm);
	column_batch_write_varint(batch, COLUMN_THREADS, thread->pid);
	column_batch_write_varint(batch, COLUMN_THREADS, (uint32_t)(thread->tid - thread->pid));
}

static bool decode_thread(struct column_reader *reader, struct profile *profile)
{
	const char *comm = column_reader_read_string(reader, COLUMN_THREADS);
	struct profile_thread thread = { .comm = profile_intern_string(profile, comm) };

	thread.pid = column_reader_read_varint(reader, COLUMN_THREADS);
	thread.tid = thread.pid + column_reader_read_varint(reader, COLUMN_THREADS);
	vec_push(&profile->threads, thread);
	return profile->threads.count <= MAX_TABLE_ITEM_COUNT;
}

void table_codec_encode(struct table_codec_state *state, const struct profile *profile,
			struct column_batch *batch)
{
	encode_header(profile, batch);
	for (; state->event_count < profile->events.count; state->event_count++)
		encode_event(batch, &profile->events.items[state->event_count]);
	for (; state->loss_count < profile->losses.count; state->loss_count++)
		encode_loss(batch, &profile->losses.items[state->loss_count]);
	/* profile_create() adds image 0, so the file does not store it. */
	for (size_t id = MAX(state->image_count, 1); id < profile->images.count; id++) {
		encode_image(batch, &profile->images.items[id]);
		encode_content_id(batch, id, &profile->images.items[id].content_id);
	}
	state->image_count = profile->images.count;
	for (; state->thread_count < profile->threads.count; state->thread_count++)
		encode_thread(batch, &profile->threads.items[state->thread_count]);
}

/* Calls `decode_item` until `column` is exhausted. Returns false at the first invalid item. */
static bool decode_items(struct column_reader *reader, enum column column,
			 bool (*decode_item)(struct column_reader *, struct profile *),
			 struct profile *profile)
{
	while (column_reader_get_remaining(reader, column)) {
		if (!decode_item(reader, profile))
			return false;
	}
	return true;
}

bool table_codec_decode(struct column_reader *reader, struct profile *profile)
{
	decode_header(reader, profile);
	return decode_items(reader, COLUMN_EVENTS, decode_event, profile) &&
	       decode_items(reader, COLUMN_LOSSES, decode_loss, profile) &&
	       decode_items(reader, COLUMN_IMAGES, decode_image, profile) &&
	       decode_items(reader, COLUMN_CONTENT_IDS, decode_content_id, profile) &&
	       decode_items(reader, COLUMN_THREADS, decode_thread, profile);
}
