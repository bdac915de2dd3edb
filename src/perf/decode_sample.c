/* Decodes PERF_RECORD_SAMPLE. */
#include "perf/decode_sample.h"

constexpr size_t BRANCH_SIZE = 3 * sizeof(uint64_t);

static bool is_guest_marker(uint64_t word)
{
	return word == PERF_CONTEXT_HV || word == PERF_CONTEXT_GUEST ||
	       word == PERF_CONTEXT_GUEST_KERNEL || word == PERF_CONTEXT_GUEST_USER;
}

/*
 * Removes the context markers from the callchain in `words`. An invalid return address on a user
 * stack can equal a marker, so markers are recognized only where the kernel emits them: at the
 * start, and after the kernel frames.
 */
static void split_callchain(uint64_t *words, size_t count, struct sample *sample)
{
	size_t index = 0;
	size_t kernel_frame_count = 0;
	bool is_in_kernel = sample->cpu_mode == CPU_MODE_KERNEL;

	if (count && is_guest_marker(words[0])) {
		sample->cpu_mode = CPU_MODE_GUEST;
		is_in_kernel = false;
		index++;
	} else if (count && words[0] == PERF_CONTEXT_KERNEL) {
		is_in_kernel = true;
		index++;
	}
	while (is_in_kernel && index < count && words[index] != PERF_CONTEXT_USER &&
	       words[index] != CONTEXT_USER_DEFERRED)
		words[kernel_frame_count++] = words[index++];

	if (index + 2 == count && words[index] == CONTEXT_USER_DEFERRED) {
		sample->cookie = words[index + 1];
		sample->valid_fields |= SAMPLE_COOKIE;
		index = count;
	} else if (index < count && words[index] == PERF_CONTEXT_USER) {
		index++;
	}
	/* Move the kernel frames next to the user frames, which are usually more numerous. */
	sample->callchain = memmove(words + index - kernel_frame_count, words,
				    kernel_frame_count * sizeof(*words));
	sample->kernel_frame_count = kernel_frame_count;
	sample->user_frame_count = count - index;
}

/*
 * IBS needs no precise_ip, so any event that an interrupt samples may have skid. The other events
 * take their samples synchronously, and their callchains start at the right frame.
 */
static bool may_have_skid(const struct event_attr *attr, const struct sample *sample)
{
	if (!sample->ip || sample->cpu_mode == CPU_MODE_GUEST || attr->type == PERF_TYPE_TRACEPOINT)
		return false;
	return attr->type != PERF_TYPE_SOFTWARE || event_attr_is_clock(attr->type, attr->config);
}

static void read_callchain(struct decoder *decoder, const struct event_attr *attr,
			   struct cursor *cursor, struct sample *sample)
{
	uint64_t count = cursor_read_u64(cursor);

	if (!cursor_read_u64_array(cursor, count, decoder->callchain))
		return;
	split_callchain(decoder->callchain, count, sample);
	sample->valid_fields |= SAMPLE_CALLCHAIN;
	if (may_have_skid(attr, sample))
		sample->valid_fields |= SAMPLE_MAY_HAVE_SKID;
	if (sample->kernel_frame_count + sample->user_frame_count == attr->max_stack)
		sample->valid_fields |= SAMPLE_CALLCHAIN_FULL;
}

static void read_branches(const struct event_attr *attr, struct cursor *cursor,
			  struct sample *sample)
{
	uint64_t count = cursor_read_u64(cursor);

	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		cursor_read_u64(cursor);
	sample->branches = cursor_read_array(cursor, count, BRANCH_SIZE);
	sample->branch_count = count;
	sample->valid_fields |= SAMPLE_BRANCHES;
	if (attr->branch_sample_type & BRANCH_SAMPLE_COUNTERS)
		cursor_read_array(cursor, count, sizeof(uint64_t));
}

static void read_registers(struct decoder *decoder, const struct event_attr *attr,
			   struct cursor *cursor, struct sample *sample)
{
	uint64_t abi = cursor_read_u64(cursor);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE) {
		sample->valid_fields |= SAMPLE_NO_USER_MODE;
		return;
	}
	cursor_read_u64_array(cursor, __builtin_popcountll(attr->user_register_mask),
			      decoder->registers);
	sample->registers = (struct sample_registers){ .values = decoder->registers,
						       .mask = attr->user_register_mask };
	sample->valid_fields |=
		SAMPLE_REGISTERS | (abi == PERF_SAMPLE_REGS_ABI_32 ? SAMPLE_32_BIT : 0);
}

static void read_stack(struct cursor *cursor, struct sample *sample)
{
	uint64_t reserved_size = cursor_read_u64(cursor);
	const uint8_t *bytes = cursor_read_bytes(cursor, reserved_size);
	uint64_t copied_size = reserved_size ? cursor_read_u64(cursor) : 0;

	/*
	 * The address stays 0: the copy starts at sp, and only the architecture identifies that
	 * register.
	 */
	sample->stack_copies[0] =
		(struct stack_copy){ .size = MIN(copied_size, reserved_size), .bytes = bytes };
	sample->stack_copy_count = 1;
	sample->valid_fields |=
		SAMPLE_STACK | (copied_size >= reserved_size ? SAMPLE_STACK_TRUNCATED : 0);
}

/* Consumes a PERF_SAMPLE_READ field, and returns a cursor at the value of its first counter. */
static struct cursor read_counts(const struct event_attr *attr, struct cursor *cursor)
{
	uint64_t time_fields = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	size_t time_word_count = __builtin_popcountll(attr->read_format & time_fields);
	size_t words_per_counter =
		1 + __builtin_popcountll(attr->read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	if (!(attr->read_format & PERF_FORMAT_GROUP))
		return cursor_read_slice(cursor,
					 (words_per_counter + time_word_count) * sizeof(uint64_t));

	uint64_t count = cursor_read_u64(cursor);
	cursor_read_array(cursor, time_word_count, sizeof(uint64_t));
	return cursor_read_slice(cursor, MIN(count, MAX_RECORD_WORDS) * words_per_counter *
						 sizeof(uint64_t));
}

/* Emits one sample for each counter in `counts` whose value has changed. */
static void emit_counter_samples(struct decoder *decoder, const struct event_attr *attr,
				 struct cursor counts, struct session_event *event)
{
	bool is_group = attr->read_format & PERF_FORMAT_GROUP;

	while (cursor_get_remaining(&counts)) {
		uint64_t value = cursor_read_u64(&counts);

		if (!is_group && (attr->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED))
			cursor_read_u64(&counts);
		if (!is_group && (attr->read_format & PERF_FORMAT_TOTAL_TIME_RUNNING))
			cursor_read_u64(&counts);

		uint64_t id = cursor_read_u64(&counts);
		uint32_t event_index = map_get_id(decoder->event_index_by_id, id);
		if (attr->read_format & PERF_FORMAT_LOST)
			cursor_read_u64(&counts);

		/* Inherited counters share an id, and each thread counts from zero. */
		uint64_t counter_key = event_attr_has_flag(attr, ATTR_INHERIT)
					       ? hash_from_pair(id, event->tid)
					       : id;
		uint64_t previous_value = map_get(&decoder->last_count_by_id, counter_key);
		if (event_index == NO_ID || !value || value == previous_value)
			continue;
		map_put(&decoder->last_count_by_id, counter_key, value);
		event->sample.event_index = event_index;
		event->sample.period = value > previous_value ? value - previous_value : value;
		decoder->sink.handle(decoder->sink.context, event);
	}
}

static void read_fixed_fields(const struct event_attr *attr, struct cursor *cursor,
			      struct session_event *event)
{
	struct sample *sample = &event->sample;
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_IDENTIFIER)
		cursor_read_u64(cursor);
	sample->ip = type & PERF_SAMPLE_IP ? cursor_read_u64(cursor) : 0;
	event->pid = type & PERF_SAMPLE_TID ? cursor_read_u32(cursor) : NO_ID;
	event->tid = type & PERF_SAMPLE_TID ? cursor_read_u32(cursor) : NO_ID;
	event->timestamp_ns = type & PERF_SAMPLE_TIME ? cursor_read_u64(cursor) : 0;
	if (type & PERF_SAMPLE_ADDR) {
		sample->address = cursor_read_u64(cursor);
		sample->valid_fields |= SAMPLE_ADDRESS;
	}
	if (type & PERF_SAMPLE_ID) {
		sample->event_id = cursor_read_u64(cursor);
		sample->valid_fields |= SAMPLE_EVENT_ID;
	}
	if (type & PERF_SAMPLE_STREAM_ID)
		cursor_read_u64(cursor);
	sample->cpu = NO_ID;
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = cursor_read_u32(cursor);
		cursor_read_u32(cursor);
	}
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_read_u64(cursor) : attr->period;
}

bool decoder_process_sample(struct decoder *decoder, const struct event_attr *attr,
			    struct perf_record *record)
{
	struct cursor *cursor = &record->body;
	struct cursor counts = {};
	uint64_t type = attr->sample_type;
	/* Only the fields that the sample uses are initialized. */
	struct session_event event;
	struct sample *sample = &event.sample;

	event.type = SESSION_EVENT_SAMPLE;
	sample->valid_fields = 0;
	sample->callchain = nullptr;
	sample->kernel_frame_count = sample->user_frame_count = 0;
	sample->event_index = attr->event_index;
	sample->cpu_mode = perf_record_get_cpu_mode(record);
	read_fixed_fields(attr, cursor, &event);

	if (type & PERF_SAMPLE_READ)
		counts = read_counts(attr, cursor);
	if (type & PERF_SAMPLE_CALLCHAIN)
		read_callchain(decoder, attr, cursor, sample);
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = cursor_read_u32(cursor);
		sample->raw = cursor_read_bytes(cursor, sample->raw_size);
		sample->valid_fields |= SAMPLE_RAW;
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(attr, cursor, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		read_registers(decoder, attr, cursor, sample);
	if (type & PERF_SAMPLE_STACK_USER)
		read_stack(cursor, sample);
	if (unlikely(record->misc & MISC_STACK_DROPPED))
		sample->valid_fields |= SAMPLE_STACK_DROPPED;
	if (cursor->has_failed)
		return false;

	if (counts.size && decoder->event_index_by_id && (attr->read_format & PERF_FORMAT_ID))
		emit_counter_samples(decoder, attr, counts, &event);
	else
		decoder->sink.handle(decoder->sink.context, &event);
	return true;
}
