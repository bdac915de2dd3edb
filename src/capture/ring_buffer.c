/* Implements the consumer's side of the ring buffer protocol of perf_event_open(2). */
#include "capture/ring_buffer.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perf/abi.h"
#include "perf/decode.h"

constexpr size_t WORD_SIZE = sizeof(uint64_t);
constexpr size_t MAX_SAMPLE_RECORD_SIZE = UINT16_MAX;
/* The largest record other than a sample is an mmap record with the longest path. */
constexpr size_t MAX_SIDE_BAND_RECORD_SIZE = PATH_MAX + 128;

/* The data area of a ring. A position is a byte offset that is reduced modulo `size`. */
struct ring_data {
	const uint8_t *bytes;
	size_t size;
};

static struct error *add_ring(struct ring_set *set, int cpu, size_t wakeup_bytes)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.watermark = 1,
		.wakeup_watermark = wakeup_bytes,
	};
	struct perf_ring ring = { .cpu = cpu };
	int protection = set->is_unreadable ? PROT_NONE : PROT_READ | PROT_WRITE;

	TRY(event_open(attr, 0, cpu, 0, &ring.fd));
	ring.control =
		mmap(nullptr, getpagesize() + set->ring_size, protection, MAP_SHARED, ring.fd, 0);
	if (ring.control == MAP_FAILED) {
		struct error *error = error_from_errno(errno, "cannot mmap %zu bytes for CPU %d",
						       set->ring_size, cpu);

		close(ring.fd);
		return error;
	}
	vec_push(&set->rings, ring);
	return nullptr;
}

struct error *ring_set_open(struct ring_set *set, const int_vec *cpus, size_t ring_size,
			    size_t wakeup_bytes)
{
	set->ring_size = ring_size;
	vec_foreach(cpu, cpus) {
		struct error *error = add_ring(set, *cpu, wakeup_bytes);

		if (error) {
			ring_set_close(set);
			return error;
		}
	}
	return nullptr;
}

void ring_set_close(struct ring_set *set)
{
	vec_foreach(ring, &set->rings) {
		munmap(ring->control, getpagesize() + set->ring_size);
		close(ring->fd);
	}
	vec_free(&set->rings);
}

/* Records consist of aligned words, so a word never wraps around. */
static const void *get_word_address(struct ring_data data, uint64_t position)
{
	return data.bytes + (position & (data.size - 1));
}

static uint64_t read_word(struct ring_data data, uint64_t position)
{
	return *(const uint64_t *)get_word_address(data, position);
}

static void copy_from_ring(struct ring_data data, uint64_t position, void *destination, size_t size)
{
	size_t size_before_wrap = MIN(size, data.size - (position & (data.size - 1)));

	memcpy(destination, get_word_address(data, position), size_before_wrap);
	memcpy((uint8_t *)destination + size_before_wrap, data.bytes, size - size_before_wrap);
}

/*
 * Returns the offset of the PERF_SAMPLE_STACK_USER field in the sample at `position`. That field is
 * the last one that sonde requests, and each field without a variable size is one word.
 */
static size_t find_stack_field_offset(const struct event_attr *attr, struct ring_data data,
				      uint64_t position)
{
	uint64_t variable_size_fields =
		PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	size_t fixed_field_count = __builtin_popcountll(attr->sample_type & ~variable_size_fields);
	size_t offset = RECORD_HEADER_SIZE + WORD_SIZE * fixed_field_count;

	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		offset += WORD_SIZE * (1 + read_word(data, position + offset));
	if (read_word(data, position + offset) != PERF_SAMPLE_REGS_ABI_NONE)
		offset += WORD_SIZE * __builtin_popcountll(attr->user_register_mask);
	return offset + WORD_SIZE;
}

/*
 * Copies the sample at `position` without the unused part of its stack field, which is usually most
 * of the record. Returns false, and copies nothing, if there is nothing to remove.
 */
static bool copy_trimmed_sample(const struct event_attr *attr, struct ring_data data,
				uint64_t position, struct batch *batch,
				enum drop_policy drop_policy)
{
	const struct perf_event_header *header = get_word_address(data, position);
	size_t field_offset = find_stack_field_offset(attr, data, position);
	uint64_t capacity = read_word(data, position + field_offset);
	uint64_t used_size = read_word(data, position + header->size - WORD_SIZE);
	/* The decoder treats a full field as a truncated stack, so one unused word remains. */
	uint64_t trimmed_capacity = ALIGN_UP(used_size, WORD_SIZE) + WORD_SIZE;

	if (drop_policy == DROP_STACKS) {
		used_size = WORD_SIZE;
		trimmed_capacity = WORD_SIZE;
	}
	if (trimmed_capacity >= capacity)
		return false;

	size_t size = header->size - (capacity - trimmed_capacity);
	uint64_t *words = batch_add_entry(batch, BATCH_ENTRY_PERF_RECORD, attr->event_index, size);
	struct perf_event_header *trimmed_header = (struct perf_event_header *)words;

	copy_from_ring(data, position, words, size);
	trimmed_header->size = size;
	if (drop_policy == DROP_STACKS)
		trimmed_header->misc |= MISC_STACK_DROPPED;
	words[field_offset / WORD_SIZE] = trimmed_capacity;
	words[size / WORD_SIZE - 1] = used_size;
	return true;
}

/* Appends the record at `position` to `batch` unchanged, and returns the copy. */
static const void *copy_record(const struct ring_set *set, struct ring_data data, uint64_t position,
			       struct batch *batch)
{
	const struct perf_event_header *header = get_word_address(data, position);
	void *copy = batch_add_entry(batch, BATCH_ENTRY_PERF_RECORD, set->attr.event_index,
				     header->size);

	copy_from_ring(data, position, copy, header->size);
	return copy;
}

/* Returns the copy in `batch`, or nullptr if the sample was dropped or trimmed. */
static const void *consume_sample(struct ring_set *set, struct ring_data data, uint64_t position,
				  struct batch *batch, enum drop_policy drop_policy)
{
	if (set->is_wakeup_only)
		return nullptr;
	set->drained_sample_count++;
	if (drop_policy == DROP_SAMPLES) {
		batch->stats[RECORDING_STAT_LOST_BACKLOG]++;
		return nullptr;
	}
	if ((set->attr.sample_type & PERF_SAMPLE_STACK_USER) &&
	    copy_trimmed_sample(&set->attr, data, position, batch, drop_policy))
		return nullptr;
	return copy_record(set, data, position, batch);
}

/* Returns the copy in `batch`, or nullptr for a sample that was dropped or trimmed. */
static const void *consume_record(struct ring_set *set, struct ring_data data, uint64_t position,
				  struct batch *batch, enum drop_policy drop_policy)
{
	const struct perf_event_header *header = get_word_address(data, position);
	uint64_t body_position = position + RECORD_HEADER_SIZE;

	if (header->type == PERF_RECORD_SAMPLE)
		return consume_sample(set, data, position, batch, drop_policy);
	if (header->type == PERF_RECORD_LOST)
		set->lost_record_count += read_word(data, body_position + WORD_SIZE);
	else if (header->type == PERF_RECORD_LOST_SAMPLES)
		batch->stats[RECORDING_STAT_LOST_HARDWARE] += read_word(data, body_position);
	return copy_record(set, data, position, batch);
}

void ring_set_consume_records(struct ring_set *set, const void *records, size_t size,
			      struct batch *batch)
{
	struct ring_data data = { records, set->ring_size };

	for (size_t position = 0; position < size;) {
		const struct perf_event_header *header = get_word_address(data, position);

		consume_record(set, data, position, batch, DROP_NONE);
		position += header->size;
	}
}

/* Drains one ring, with the result that ring_set_drain() describes. */
static uint64_t drain_ring(struct ring_set *set, struct perf_event_mmap_page *control,
			   struct batch *batch, enum drop_policy drop_policy)
{
	struct ring_data data = { (uint8_t *)control + control->data_offset, set->ring_size };
	uint64_t initial_tail = control->data_tail;
	uint64_t tail = initial_tail;
	const void *last_copy = nullptr;

	/*
	 * The ring frees no space until data_tail is stored, so this loop ends, and the drained
	 * size is the ring's peak fill level. The load pairs with the kernel's store of data_head
	 * in perf_output_put_handle().
	 */
	for (;;) {
		uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);

		if (head == tail)
			break;
		while (tail != head) {
			const struct perf_event_header *header = get_word_address(data, tail);

			last_copy = consume_record(set, data, tail, batch, drop_policy);
			tail += header->size;
		}
	}
	/* Pairs with the kernel's load of data_tail in perf_output_begin(). */
	__atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);

	uint64_t drained_size = tail - initial_tail;
	bool has_samples = set->attr.sample_type & PERF_SAMPLE_IP;
	size_t max_record_size = has_samples ? MAX_SAMPLE_RECORD_SIZE : MAX_SIDE_BAND_RECORD_SIZE;

	if (!drained_size || drained_size + max_record_size < set->ring_size)
		return 0;
	if (!last_copy)
		return UINT64_MAX;

	struct perf_record record = perf_record_from_header(last_copy, false);
	return perf_record_get_timestamp(&set->attr, &record);
}

uint64_t ring_set_drain(struct ring_set *set, struct batch *batch, enum drop_policy drop_policy)
{
	uint64_t earliest_ns = 0;

	vec_foreach(ring, &set->rings) {
		uint64_t full_since_ns = drain_ring(set, ring->control, batch, drop_policy);

		if (full_since_ns && (!earliest_ns || full_since_ns < earliest_ns))
			earliest_ns = full_since_ns;
	}
	return earliest_ns;
}
