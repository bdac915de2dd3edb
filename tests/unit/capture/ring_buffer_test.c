/* Tests draining against fake perf rings on the heap. */
#include "capture/ring_buffer.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/thread_pool.h"
#include "support/records.h"
#include "support/test.h"

constexpr size_t SMALL_RING_BYTES = 16 * 1024;
/* Exceeds the largest possible sample, so a ring of samples is not always reported as full. */
constexpr size_t LARGE_RING_BYTES = 128 * 1024;
constexpr size_t WORD_BYTES = sizeof(uint64_t);
constexpr size_t MAX_PAYLOAD_WORDS = 30;
constexpr size_t STACK_CAPACITY_BYTES = 512;
constexpr size_t CPU_COUNT = 2;

/* The producer's side of one ring: the kernel's half of the protocol in perf_event_open(2). */
struct fake_ring {
	struct perf_event_mmap_page *control;
	size_t size_bytes;
};

struct fixture {
	struct ring_set set;
	struct fake_ring rings[CPU_COUNT];
};

/* Creates rings on the heap, with head and tail at `start_position`. */
static struct fixture create_fixture(size_t size_bytes, uint64_t sample_type,
				     uint64_t start_position)
{
	struct fixture fixture = {
		.set = { .ring_size = size_bytes,
			 .attr = { .sample_type = sample_type,
				   .flags = BIT(ATTR_SAMPLE_ID_ALL),
				   .user_register_mask = 3 } },
	};

	for (size_t cpu = 0; cpu < CPU_COUNT; cpu++) {
		struct perf_event_mmap_page *control = xcalloc(1, sizeof(*control) + size_bytes);

		control->data_offset = sizeof(*control);
		control->data_head = control->data_tail = start_position;
		fixture.rings[cpu] = (struct fake_ring){ control, size_bytes };
		vec_push(&fixture.set.rings, (struct perf_ring){ .fd = -1, .control = control });
	}
	return fixture;
}

static void free_fixture(struct fixture *fixture)
{
	for (size_t cpu = 0; cpu < CPU_COUNT; cpu++)
		free(fixture->rings[cpu].control);
	vec_free(&fixture->set.rings);
}

/* Appends `record` to `ring`. Returns false if the free space is too small. */
static bool write_record(const struct fake_ring *ring, const byte_vec *record)
{
	uint8_t *data = (uint8_t *)(ring->control + 1);
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED);
	uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);

	if (head - tail + record->count >= ring->size_bytes)
		return false;
	for (size_t index = 0; index < record->count; index++)
		data[(head + index) & (ring->size_bytes - 1)] = record->items[index];
	__atomic_store_n(&ring->control->data_head, head + record->count, __ATOMIC_RELEASE);
	return true;
}

static byte_vec build_record(uint32_t type, const uint64_t *words, size_t word_count)
{
	struct record_builder builder = {};

	record_begin(&builder, type, 0);
	for (size_t index = 0; index < word_count; index++)
		record_put_u64(&builder, words[index]);
	record_end(&builder);
	return builder.bytes;
}

/* Builds a record that starts with `cpu`, ends with the time `sequence` and has a seeded size. */
static byte_vec build_numbered_record(uint32_t type, size_t cpu, uint64_t sequence)
{
	uint64_t seed = sequence * CPU_COUNT + cpu;
	uint64_t words[MAX_PAYLOAD_WORDS + 2] = { cpu };
	size_t payload_words = random_get_below(&seed, MAX_PAYLOAD_WORDS + 1);

	for (size_t index = 1; index <= payload_words; index++)
		words[index] = random_get_u64(&seed);
	words[payload_words + 1] = sequence;
	return build_record(type, words, payload_words + 2);
}

static bool write_numbered_record(const struct fake_ring *ring, uint32_t type, size_t cpu,
				  uint64_t sequence)
{
	AUTO_VEC(byte_vec) record = build_numbered_record(type, cpu, sequence);

	return write_record(ring, &record);
}

static void write_words(const struct fake_ring *ring, uint32_t type, const uint64_t *words,
			size_t word_count)
{
	AUTO_VEC(byte_vec) record = build_record(type, words, word_count);

	assert_true(write_record(ring, &record));
}

/* Writes records from `first_sequence` until the ring is full. Returns the last one's sequence. */
static uint64_t fill_ring(const struct fixture *fixture, size_t cpu, uint32_t type,
			  uint64_t first_sequence)
{
	uint64_t sequence = first_sequence;

	while (write_numbered_record(&fixture->rings[cpu], type, cpu, sequence))
		sequence++;
	return sequence - 1;
}

static void destroy_batch_variable(struct batch **batch)
{
	batch_destroy(*batch);
}
#define AUTO_BATCH AUTO(destroy_batch_variable)

/* Returns the entry at `*offset` and advances `*offset`, or returns nullptr after the last entry.
 */
static const struct batch_entry *get_next_entry(const struct batch *batch, size_t *offset)
{
	if (*offset == batch->entries.count)
		return nullptr;

	const struct batch_entry *entry =
		(const struct batch_entry *)(batch->entries.items + *offset);
	*offset += sizeof(*entry) + entry->size;
	return entry;
}

/* Asserts that `batch` continues each CPU's records, and advances `last_sequences`. */
static void assert_consecutive_records(const struct batch *batch, uint32_t type,
				       uint64_t last_sequences[CPU_COUNT])
{
	size_t offset = 0;

	for (const struct batch_entry *entry; (entry = get_next_entry(batch, &offset));) {
		uint64_t cpu = ((const uint64_t *)batch_entry_get_payload(entry))[1];

		if (cpu >= CPU_COUNT) {
			fail_msg("invalid CPU number %zu in a drained record", (size_t)cpu);
			return;
		}

		AUTO_VEC(byte_vec) expected =
			build_numbered_record(type, cpu, ++last_sequences[cpu]);
		assert_int_equal(entry->kind, BATCH_ENTRY_PERF_RECORD);
		assert_int_equal(entry->size, expected.count);
		assert_memory_equal(batch_entry_get_payload(entry), expected.items, expected.count);
	}
}

TEST(record_that_wraps_at_any_word_is_copied_intact)
{
	for (size_t word_count = 0; word_count <= MAX_PAYLOAD_WORDS + 3; word_count++) {
		/* The 64-bit position overflows together with the offset in the ring. */
		AUTO(free_fixture)
		struct fixture fixture = create_fixture(SMALL_RING_BYTES, PERF_SAMPLE_TIME,
							-word_count * WORD_BYTES);
		AUTO_BATCH struct batch *batch = xcalloc(1, sizeof(*batch));
		uint64_t last_sequences[CPU_COUNT] = {};

		for (uint64_t sequence = 1; sequence <= 4; sequence++)
			assert_true(write_numbered_record(&fixture.rings[0], PERF_RECORD_COMM, 0,
							  sequence));
		assert_int_equal(ring_set_drain(&fixture.set, batch, DROP_NONE), 0);
		assert_consecutive_records(batch, PERF_RECORD_COMM, last_sequences);
		assert_int_equal(last_sequences[0], 4);
	}
}

TEST(full_rings_report_earliest_last_record_time_and_become_writable)
{
	AUTO(free_fixture)
	struct fixture fixture = create_fixture(SMALL_RING_BYTES, PERF_SAMPLE_TIME, 0);

	for (size_t earlier_cpu = 0; earlier_cpu < CPU_COUNT; earlier_cpu++) {
		AUTO_BATCH struct batch *batch = xcalloc(1, sizeof(*batch));
		size_t later_cpu = 1 - earlier_cpu;
		uint64_t earlier_timestamp_ns =
			fill_ring(&fixture, earlier_cpu, PERF_RECORD_COMM, 1);
		uint64_t later_timestamp_ns =
			fill_ring(&fixture, later_cpu, PERF_RECORD_COMM, 5001);
		uint64_t last_sequences[CPU_COUNT] = {};

		last_sequences[later_cpu] = 5000;
		assert_true(earlier_timestamp_ns > 50);
		assert_int_equal(ring_set_drain(&fixture.set, batch, DROP_NONE),
				 earlier_timestamp_ns);
		assert_int_equal(ring_set_drain(&fixture.set, batch, DROP_NONE), 0);
		assert_consecutive_records(batch, PERF_RECORD_COMM, last_sequences);
		assert_int_equal(last_sequences[earlier_cpu], earlier_timestamp_ns);
		assert_int_equal(last_sequences[later_cpu], later_timestamp_ns);
	}
}

TEST(full_ring_drained_with_drop_samples_counts_every_sample_as_lost)
{
	AUTO(free_fixture)
	struct fixture fixture = create_fixture(LARGE_RING_BYTES, PERF_SAMPLE_IP, 0);
	AUTO_BATCH struct batch *batch = xcalloc(1, sizeof(*batch));
	uint64_t last_sequences[CPU_COUNT] = {};

	assert_true(write_numbered_record(&fixture.rings[0], PERF_RECORD_COMM, 0, 1));

	uint64_t sample_count = fill_ring(&fixture, 0, PERF_RECORD_SAMPLE, 1);
	assert_int_equal(ring_set_drain(&fixture.set, batch, DROP_SAMPLES), UINT64_MAX);
	assert_int_equal(batch->stats[RECORDING_STAT_LOST_BACKLOG], sample_count);
	assert_consecutive_records(batch, PERF_RECORD_COMM, last_sequences);
	assert_int_equal(last_sequences[0], 1);
}

TEST(lost_records_in_several_rings_are_summed)
{
	AUTO(free_fixture)
	struct fixture fixture =
		create_fixture(SMALL_RING_BYTES, PERF_SAMPLE_TIME, -2 * WORD_BYTES);
	AUTO_BATCH struct batch *batch = xcalloc(1, sizeof(*batch));

	write_words(&fixture.rings[0], PERF_RECORD_LOST, WORDS(99, 7, 1));
	write_words(&fixture.rings[1], PERF_RECORD_LOST, WORDS(99, 30, 2));
	write_words(&fixture.rings[1], PERF_RECORD_LOST_SAMPLES, WORDS(5, 3));
	assert_int_equal(ring_set_drain(&fixture.set, batch, DROP_NONE), 0);
	assert_int_equal(fixture.set.lost_record_count, 37);
	assert_int_equal(batch->stats[RECORDING_STAT_LOST_HARDWARE], 5);
}

/* Drains a sample whose stack wraps around, and asserts how many of its bytes are retained. */
static void assert_stack_trimmed(enum drop_policy drop_policy, size_t used_bytes,
				 size_t expected_capacity, size_t expected_used_bytes)
{
	/* The ip, a call chain of two addresses, the ABI, two registers and the stack capacity. */
	constexpr size_t FIELD_COUNT = 8;
	constexpr size_t STACK_WORDS = STACK_CAPACITY_BYTES / WORD_BYTES;
	uint64_t words[FIELD_COUNT + STACK_WORDS + 1] = {
		0x1000, 2, 0x2000, 0x3000, PERF_SAMPLE_REGS_ABI_64, 11, 12, STACK_CAPACITY_BYTES
	};
	uint64_t sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER;
	AUTO(free_fixture)
	struct fixture fixture =
		create_fixture(LARGE_RING_BYTES, sample_type, -(FIELD_COUNT + 3) * WORD_BYTES);
	AUTO_BATCH struct batch *batch = xcalloc(1, sizeof(*batch));
	uint64_t seed = 1;
	size_t offset = 0;

	for (size_t index = 0; index < STACK_WORDS; index++)
		words[FIELD_COUNT + index] = random_get_u64(&seed);
	words[FIELD_COUNT + STACK_WORDS] = used_bytes;
	write_words(&fixture.rings[0], PERF_RECORD_SAMPLE, words, ARRAY_SIZE(words));
	assert_int_equal(ring_set_drain(&fixture.set, batch, drop_policy), 0);

	const struct batch_entry *entry = get_next_entry(batch, &offset);
	const struct perf_event_header *header = batch_entry_get_payload(entry);
	const uint64_t *actual = (const uint64_t *)(header + 1);

	assert_int_equal(header->size, (FIELD_COUNT + 2) * WORD_BYTES + expected_capacity);
	assert_int_equal(header->misc, drop_policy == DROP_STACKS ? MISC_STACK_DROPPED : 0);
	assert_memory_equal(actual, words, (FIELD_COUNT - 1) * WORD_BYTES);
	assert_int_equal(actual[FIELD_COUNT - 1], expected_capacity);
	assert_memory_equal(actual + FIELD_COUNT, words + FIELD_COUNT, expected_used_bytes);
	assert_int_equal(actual[FIELD_COUNT + expected_capacity / WORD_BYTES], expected_used_bytes);
	assert_null(get_next_entry(batch, &offset));
}

TEST(partly_used_stack_copy_is_trimmed_to_used_bytes_and_one_word)
{
	assert_stack_trimmed(DROP_NONE, 100, 112, 100);
	assert_stack_trimmed(DROP_NONE, STACK_CAPACITY_BYTES, STACK_CAPACITY_BYTES,
			     STACK_CAPACITY_BYTES);
}

TEST(stack_copy_drained_with_drop_stacks_is_trimmed_to_one_word)
{
	assert_stack_trimmed(DROP_STACKS, 100, WORD_BYTES, WORD_BYTES);
}

constexpr uint64_t RECORDS_PER_PRODUCER = 4000;

struct producer {
	pthread_t thread;
	const struct fake_ring *ring;
	size_t cpu;
	atomic_bool is_finished;
};

/* Waits for free space with sched_yield(): a lock would hide missing barriers from TSan. */
static void *run_producer(void *argument)
{
	struct producer *producer = argument;

	for (uint64_t sequence = 1; sequence <= RECORDS_PER_PRODUCER; sequence++) {
		while (!write_numbered_record(producer->ring, PERF_RECORD_SAMPLE, producer->cpu,
					      sequence))
			sched_yield();
	}
	atomic_store(&producer->is_finished, true);
	return nullptr;
}

TEST(records_of_concurrent_producers_are_drained_once_and_in_order)
{
	AUTO(free_fixture)
	struct fixture fixture = create_fixture(SMALL_RING_BYTES, PERF_SAMPLE_IP, 0);
	AUTO_BATCH struct batch *batch = xcalloc(1, sizeof(*batch));
	struct producer producers[CPU_COUNT];
	uint64_t last_sequences[CPU_COUNT] = {};

	for (size_t cpu = 0; cpu < CPU_COUNT; cpu++) {
		producers[cpu] = (struct producer){ .ring = &fixture.rings[cpu], .cpu = cpu };
		producers[cpu].thread = thread_start("producer", run_producer, &producers[cpu]);
	}
	for (size_t cpu = 0; cpu < CPU_COUNT; cpu++) {
		while (!atomic_load(&producers[cpu].is_finished)) {
			ring_set_drain(&fixture.set, batch, DROP_NONE);
			sched_yield();
		}
		pthread_join(producers[cpu].thread, nullptr);
	}
	ring_set_drain(&fixture.set, batch, DROP_NONE);
	assert_consecutive_records(batch, PERF_RECORD_SAMPLE, last_sequences);
	for (size_t cpu = 0; cpu < CPU_COUNT; cpu++)
		assert_int_equal(last_sequences[cpu], RECORDS_PER_PRODUCER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(record_that_wraps_at_any_word_is_copied_intact),
		cmocka_unit_test(full_rings_report_earliest_last_record_time_and_become_writable),
		cmocka_unit_test(full_ring_drained_with_drop_samples_counts_every_sample_as_lost),
		cmocka_unit_test(lost_records_in_several_rings_are_summed),
		cmocka_unit_test(partly_used_stack_copy_is_trimmed_to_used_bytes_and_one_word),
		cmocka_unit_test(stack_copy_drained_with_drop_stacks_is_trimmed_to_one_word),
		cmocka_unit_test(records_of_concurrent_producers_are_drained_once_and_in_order),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
