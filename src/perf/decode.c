/* Decodes side-band records, and dispatches samples to decode_sample.c. */
#include "perf/decode.h"

#include "base/memory.h"
#include "perf/decode_sample.h"

/* The fields of `struct sample_id`, the trailer of every record that is not a sample. */
constexpr uint64_t TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
				    PERF_SAMPLE_IDENTIFIER;

struct decoder *decoder_create(struct session_event_sink sink)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->sink = sink;
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	map_free(&decoder->last_count_by_id);
	free(decoder);
}

static size_t get_fields_size(const struct event_attr *attr, uint64_t fields)
{
	return __builtin_popcountll(attr->sample_type & fields) * sizeof(uint64_t);
}

/*
 * Returns a cursor at `field`, or a failed cursor if `record` lacks it. The two masks give the
 * fields that precede it in a sample and in a trailer.
 */
static struct cursor find_field(const struct event_attr *attr, const struct perf_record *record,
				uint64_t field, uint64_t preceding_sample_fields,
				uint64_t preceding_trailer_fields)
{
	struct cursor cursor = record->body;

	if (record->type == PERF_RECORD_SAMPLE) {
		cursor_seek(&cursor, get_fields_size(attr, preceding_sample_fields));
	} else {
		cursor_seek(&cursor, cursor.size - get_fields_size(attr, TRAILER_FIELDS));
		cursor_read_bytes(&cursor, get_fields_size(attr, preceding_trailer_fields));
		if (!event_attr_has_flag(attr, ATTR_SAMPLE_ID_ALL))
			cursor_fail(&cursor);
	}
	if (!(attr->sample_type & field))
		cursor_fail(&cursor);
	return cursor;
}

uint64_t perf_record_get_timestamp(const struct event_attr *attr, const struct perf_record *record)
{
	struct cursor cursor = find_field(attr, record, PERF_SAMPLE_TIME,
					  PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
					  PERF_SAMPLE_TID);

	return cursor_read_u64(&cursor);
}

uint64_t perf_record_get_period(const struct event_attr *attr, const struct perf_record *record)
{
	constexpr uint64_t PRECEDING_FIELDS =
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
		PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

	if (!(attr->sample_type & PERF_SAMPLE_PERIOD))
		return attr->period;

	struct cursor cursor = find_field(attr, record, PERF_SAMPLE_PERIOD, PRECEDING_FIELDS, 0);
	return cursor_read_u64(&cursor);
}

uint64_t perf_record_get_event_id(const struct event_attr *attr, const struct perf_record *record)
{
	constexpr uint64_t TID_AND_TIME = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	struct cursor cursor;

	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		cursor = find_field(attr, record, PERF_SAMPLE_IDENTIFIER, 0,
				    TRAILER_FIELDS & ~PERF_SAMPLE_IDENTIFIER);
	else
		cursor = find_field(attr, record, PERF_SAMPLE_ID,
				    TID_AND_TIME | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR, TID_AND_TIME);
	return cursor_read_u64(&cursor);
}

static void read_pid_and_tid(struct cursor *cursor, struct session_event *event)
{
	event->pid = cursor_read_u32(cursor);
	event->tid = cursor_read_u32(cursor);
}

static void read_file_identity(struct perf_record *record, struct mmap_event *mapping)
{
	struct cursor identity = cursor_read_slice(&record->body, 24);

	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = cursor_read_u8(&identity);

		cursor_seek(&identity, 4);
		const void *bytes = cursor_read_bytes(&identity, size);
		mapping->build_id = build_id_from_bytes(bytes, bytes ? size : 0);
	} else {
		/* Skip the device: on overlayfs and btrfs subvolumes, stat() reports another. */
		cursor_read_u64(&identity);
		mapping->inode = cursor_read_u64(&identity);
		mapping->generation = cursor_read_u64(&identity);
	}
}

static void read_mmap(struct perf_record *record, struct session_event *event)
{
	struct cursor *cursor = &record->body;
	struct mmap_event *mapping = &event->mmap;

	read_pid_and_tid(cursor, event);
	*mapping = (struct mmap_event){
		.is_executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
		.is_kernel = perf_record_get_cpu_mode(record) == CPU_MODE_KERNEL,
	};
	mapping->start = cursor_read_u64(cursor);
	mapping->size = cursor_read_u64(cursor);
	mapping->file_offset = cursor_read_u64(cursor);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(record, mapping);
		cursor_read_u64(cursor); /* protection and flags */
	}
	mapping->path = cursor_read_string(cursor);
}

static void read_task(struct perf_record *record, struct session_event *event)
{
	struct cursor *cursor = &record->body;

	event->pid = cursor_read_u32(cursor);
	event->fork.parent_pid = cursor_read_u32(cursor);
	event->tid = cursor_read_u32(cursor);
	event->fork.parent_tid = cursor_read_u32(cursor);
	event->fork.is_synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
}

static void read_trailer_pid_and_tid(const struct event_attr *attr,
				     const struct perf_record *record, struct session_event *event)
{
	struct cursor thread = find_field(attr, record, PERF_SAMPLE_TID, 0, 0);

	if (!thread.has_failed)
		read_pid_and_tid(&thread, event);
}

static void read_deferred_callchain(struct decoder *decoder, const struct event_attr *attr,
				    struct perf_record *record, struct session_event *event)
{
	struct cursor *cursor = &record->body;

	read_trailer_pid_and_tid(attr, record, event);
	event->deferred.cookie = cursor_read_u64(cursor);
	event->deferred.frame_count = cursor_read_u64(cursor);
	event->deferred.callchain = decoder->callchain;
	cursor_read_u64_array(cursor, event->deferred.frame_count, decoder->callchain);
}

/* Fills `event` from `record`. Returns false if a profile does not need the record. */
static bool read_side_band(struct decoder *decoder, const struct event_attr *attr,
			   struct perf_record *record, struct session_event *event)
{
	struct cursor *cursor = &record->body;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		event->type = SESSION_EVENT_MMAP;
		read_mmap(record, event);
		return perf_record_get_cpu_mode(record) != CPU_MODE_GUEST;
	case PERF_RECORD_COMM:
		event->type = SESSION_EVENT_COMM;
		read_pid_and_tid(cursor, event);
		event->comm.comm = cursor_read_string(cursor);
		event->comm.is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event->type =
			record->type == PERF_RECORD_FORK ? SESSION_EVENT_FORK : SESSION_EVENT_EXIT;
		read_task(record, event);
		return true;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		event->type = record->type == PERF_RECORD_THROTTLE ? SESSION_EVENT_THROTTLE
								   : SESSION_EVENT_UNTHROTTLE;
		event->timestamp_ns = cursor_read_u64(cursor);
		cursor_read_u64(cursor); /* the event id */
		event->throttled_stream_id = cursor_read_u64(cursor);
		return true;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		event->type = record->misc & PERF_RECORD_MISC_SWITCH_OUT ? SESSION_EVENT_SWITCH_OUT
									 : SESSION_EVENT_SWITCH_IN;
		event->is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		read_trailer_pid_and_tid(attr, record, event);
		return true;
	case PERF_RECORD_LOST:
		event->type = SESSION_EVENT_LOST_RECORDS;
		cursor_read_u64(cursor); /* the event id */
		event->lost_count = cursor_read_u64(cursor);
		return true;
	case PERF_RECORD_LOST_SAMPLES:
		event->type = SESSION_EVENT_LOST_SAMPLES;
		event->lost_count = cursor_read_u64(cursor);
		return !(record->misc & MISC_LOST_SAMPLES_FILTERED);
	case RECORD_CALLCHAIN_DEFERRED:
		event->type = SESSION_EVENT_DEFERRED_CALLCHAIN;
		read_deferred_callchain(decoder, attr, record, event);
		/* With this flag, the frames are build ids and offsets instead of addresses. */
		return !(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
	default:
		return false;
	}
}

bool decoder_process_record(struct decoder *decoder, const struct event_attr *attr,
			    struct perf_record record)
{
	if (likely(record.type == PERF_RECORD_SAMPLE))
		return decoder_process_sample(decoder, attr, &record);

	struct session_event event;
	event.timestamp_ns = perf_record_get_timestamp(attr, &record);
	event.pid = event.tid = NO_ID;
	if (read_side_band(decoder, attr, &record, &event) && !record.body.has_failed)
		decoder->sink.handle(decoder->sink.context, &event);
	return !record.body.has_failed;
}
