/* Tests the ordering, loss accounting, rotation and backpressure of the processing thread. */
#include "record/processing_thread.h"

#include <semaphore.h>

#include "capture/stack_size_feedback.h"
#include "support/profile_files.h"
#include "support/records.h"
#include "support/test.h"

constexpr uint32_t PID = 10;
constexpr uint64_t CODE_ADDRESS = 0x400000;
constexpr uint64_t START_TIME_NS = 1;

struct fixture {
	struct sampler sampler;
	struct capture capture;
	struct stack_size_feedback *feedback;
	struct perf_map_setup perf_map_setup;
	struct profile *profile;
	struct memory_files files;
	struct profile_writer *writer;
	struct processing_thread *processing;
	/* The processing thread writes these two at each flush. */
	u64_vec observed_times;
	sem_t flush_semaphore;
};

static void observe_samples(void *context, const struct profile *profile)
{
	struct fixture *fixture = context;

	vec_append(&fixture->observed_times, profile->samples.timestamp_ns,
		   profile->samples.row_count);
	sem_post(&fixture->flush_semaphore);
}

static struct fixture *start_processing(void)
{
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));

	fixture->sampler.source.rings.attr = (struct event_attr){
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.period = 1,
	};
	fixture->capture = (struct capture){ .samplers = &fixture->sampler, .sampler_count = 1 };
	fixture->profile = profile_create();
	fixture->profile->start_timestamp_ns = START_TIME_NS;
	profile_add_event(fixture->profile,
			  (struct profile_event){ .name = "cycles", .period = 1 });
	fixture->writer = profile_writer_create(memory_files_add(&fixture->files));
	sem_init(&fixture->flush_semaphore, false, 0);
	fixture->feedback = stack_size_feedback_create(1);
	fixture->processing = processing_thread_start(&(struct processing_options){
		.capture = &fixture->capture,
		.stack_size_feedback = fixture->feedback,
		.perf_map_setup = &fixture->perf_map_setup,
		.profile = fixture->profile,
		.writer = fixture->writer,
		.rotator = memory_files_get_rotator(&fixture->files),
		.observer = { .observe = observe_samples, .context = fixture },
	});
	return fixture;
}

static void submit_batch(struct fixture *fixture, struct batch *batch, uint64_t complete_until_ns)
{
	batch->complete_until_ns = complete_until_ns;
	processing_thread_submit_batch(fixture->processing, batch);
}

/* Submits the final batch, which releases all pending entries, and joins the threads. */
static void stop_processing(struct fixture *fixture)
{
	submit_batch(fixture, processing_thread_acquire_batch(fixture->processing), UINT64_MAX);
	assert_ok(processing_thread_stop(fixture->processing));
}

static void destroy_fixture(struct fixture **variable)
{
	struct fixture *fixture = *variable;

	profile_writer_destroy(fixture->writer);
	memory_files_free(&fixture->files);
	profile_destroy(fixture->profile);
	perf_map_setup_close(&fixture->perf_map_setup);
	stack_size_feedback_destroy(fixture->feedback);
	vec_free(&fixture->observed_times);
	sem_destroy(&fixture->flush_semaphore);
	free(fixture);
}
#define AUTO_FIXTURE AUTO(destroy_fixture)

/* Adds a sample record, followed within its entry by `padding_bytes` that are never accessed. */
static void add_padded_sample(struct batch *batch, uint64_t time_ns, size_t padding_bytes)
{
	struct record_builder builder = {};

	record_begin(&builder, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	record_put_u64(&builder, CODE_ADDRESS + time_ns % 64);
	record_put_u32(&builder, PID);
	record_put_u32(&builder, PID);
	record_put_u64(&builder, time_ns);
	record_end(&builder);
	memcpy(batch_add_entry(batch, BATCH_ENTRY_PERF_RECORD, 0,
			       builder.bytes.count + padding_bytes),
	       builder.bytes.items, builder.bytes.count);
	vec_free(&builder.bytes);
}

static void add_sample(struct batch *batch, uint64_t time_ns)
{
	add_padded_sample(batch, time_ns, 0);
}

static void add_comm_event(struct batch *batch, uint64_t time_ns, const char *comm)
{
	struct session_event event = {
		.timestamp_ns = time_ns, .pid = PID, .tid = PID, .type = SESSION_EVENT_COMM
	};

	batch_add_event(batch, &event, comm);
}

static const char *get_sample_comm(const struct profile *profile, size_t row)
{
	return profile->threads.items[profile->samples.thread[row]].comm;
}

TEST(batch_events_keep_their_text_and_alignment_after_reallocation)
{
	constexpr size_t EVENT_COUNT = 200;
	struct batch *batch = xcalloc(1, sizeof(*batch));
	size_t offset = 0;

	for (size_t index = 0; index < EVENT_COUNT; index++) {
		AUTO_FREE char *text = xasprintf("%*zu", (int)index, index);
		struct session_event event = { .timestamp_ns = index,
					       .type = index % 2 ? SESSION_EVENT_MMAP
								 : SESSION_EVENT_COMM };

		batch_add_event(batch, &event, text);
	}
	for (size_t index = 0; index < EVENT_COUNT; index++) {
		AUTO_FREE char *expected = xasprintf("%*zu", (int)index, index);
		const struct batch_entry *entry =
			(const struct batch_entry *)(batch->entries.items + offset);

		assert_int_equal((uintptr_t)batch_entry_get_payload(entry) % alignof(uint64_t), 0);
		assert_int_equal(entry->kind, BATCH_ENTRY_SESSION_EVENT);

		struct session_event event = batch_entry_get_event(entry);
		assert_int_equal(event.timestamp_ns, index);
		assert_string_equal(index % 2 ? event.mmap.path : event.comm.comm, expected);
		offset += sizeof(*entry) + entry->size;
	}
	assert_int_equal(offset, batch->entries.count);
	batch_destroy(batch);
}

TEST(samples_shuffled_across_batches_are_processed_once_and_in_time_order)
{
	constexpr size_t BATCH_COUNT = 100;
	constexpr size_t SAMPLES_PER_BATCH = 40;
	constexpr size_t SAMPLE_COUNT = BATCH_COUNT * SAMPLES_PER_BATCH;
	constexpr size_t MAX_EARLY_BATCHES = 3;
	AUTO_FIXTURE struct fixture *fixture = start_processing();
	u64_vec times_by_batch[BATCH_COUNT] = {};
	uint64_t seed = 1;

	/* Sample `index` has the time `index + 1` ms, and may arrive a few batches early. */
	for (size_t index = 0; index < SAMPLE_COUNT; index++) {
		size_t last_batch = index / SAMPLES_PER_BATCH;
		size_t early_batches =
			random_get_below(&seed, MIN(last_batch, MAX_EARLY_BATCHES) + 1);

		vec_push(&times_by_batch[last_batch - early_batches], (index + 1) * NS_PER_MS);
	}
	for (size_t index = 0; index < BATCH_COUNT; index++) {
		struct batch *batch = processing_thread_acquire_batch(fixture->processing);
		u64_vec *times = &times_by_batch[index];

		while (times->count) {
			size_t chosen = random_get_below(&seed, times->count);

			add_sample(batch, times->items[chosen]);
			times->items[chosen] = times->items[--times->count];
		}
		vec_free(times);
		submit_batch(fixture, batch, (index + 1) * SAMPLES_PER_BATCH * NS_PER_MS);
	}
	stop_processing(fixture);

	AUTO_PROFILE struct profile *loaded = memory_files_load(&fixture->files, 0);
	assert_int_equal(fixture->observed_times.count, SAMPLE_COUNT);
	assert_int_equal(loaded->samples.row_count, SAMPLE_COUNT);
	for (size_t index = 0; index < SAMPLE_COUNT; index++) {
		assert_int_equal(fixture->observed_times.items[index], (index + 1) * NS_PER_MS);
		assert_int_equal(loaded->samples.timestamp_ns[index], (index + 1) * NS_PER_MS);
	}
}

TEST(comm_event_in_later_batch_applies_to_pending_samples_after_its_time)
{
	AUTO_FIXTURE struct fixture *fixture = start_processing();
	struct batch *batch = processing_thread_acquire_batch(fixture->processing);

	add_comm_event(batch, 5, "before");
	add_sample(batch, 20);
	add_sample(batch, 40);
	submit_batch(fixture, batch, 10);
	batch = processing_thread_acquire_batch(fixture->processing);
	add_comm_event(batch, 30, "after");
	submit_batch(fixture, batch, 50);
	stop_processing(fixture);

	AUTO_PROFILE struct profile *loaded = memory_files_load(&fixture->files, 0);
	assert_int_equal(loaded->samples.row_count, 2);
	assert_string_equal(get_sample_comm(loaded, 0), "before");
	assert_string_equal(get_sample_comm(loaded, 1), "after");
}

TEST(batches_with_lost_samples_add_counters_and_loss_ranges)
{
	static const uint64_t lost_counts[] = { 0, 3, 0, 4 };
	AUTO_FIXTURE struct fixture *fixture = start_processing();

	for (size_t index = 0; index < ARRAY_SIZE(lost_counts); index++) {
		struct batch *batch = processing_thread_acquire_batch(fixture->processing);

		batch->stats[RECORDING_STAT_LOST_RING_FULL] += lost_counts[index];
		submit_batch(fixture, batch, (index + 1) * 100);
	}
	stop_processing(fixture);

	const struct loss_interval expected[] = { { .start_ns = 100, .end_ns = 200 },
						  { .start_ns = 300, .end_ns = 400 } };
	assert_int_equal(fixture->profile->stats[RECORDING_STAT_LOST_RING_FULL], 7);
	assert_int_equal(fixture->profile->losses.count, ARRAY_SIZE(expected));
	assert_memory_equal(fixture->profile->losses.items, expected, sizeof(expected));
}

TEST(truncated_record_is_counted_as_corrupt_and_later_samples_are_kept)
{
	AUTO_FIXTURE struct fixture *fixture = start_processing();
	struct batch *batch = processing_thread_acquire_batch(fixture->processing);
	struct perf_event_header header = { .type = PERF_RECORD_SAMPLE, .size = sizeof(header) };

	memcpy(batch_add_entry(batch, BATCH_ENTRY_PERF_RECORD, 0, sizeof(header)), &header,
	       sizeof(header));
	add_sample(batch, 20);
	submit_batch(fixture, batch, 50);
	stop_processing(fixture);
	assert_int_equal(fixture->profile->stats[RECORDING_STAT_LOST_CORRUPT], 1);
	assert_int_equal(fixture->observed_times.count, 1);
}

TEST(interval_end_splits_samples_between_files_by_time)
{
	constexpr size_t ROTATION_COUNT = 5;
	constexpr uint64_t INTERVAL_NS = 100;
	AUTO_FIXTURE struct fixture *fixture = start_processing();

	for (size_t index = 1; index <= ROTATION_COUNT; index++) {
		struct batch *batch = processing_thread_acquire_batch(fixture->processing);

		if (index == 1)
			add_comm_event(batch, START_TIME_NS, "worker");
		add_sample(batch, index * INTERVAL_NS + 1);
		add_sample(batch, index * INTERVAL_NS);
		batch->ends_interval = true;
		submit_batch(fixture, batch, index * INTERVAL_NS);
	}
	stop_processing(fixture);

	assert_int_equal(fixture->files.fds.count, ROTATION_COUNT + 1);
	for (size_t index = 0; index <= ROTATION_COUNT; index++) {
		AUTO_PROFILE struct profile *loaded = memory_files_load(&fixture->files, index);
		AUTO_VEC(u64_vec) expected = {};

		if (index > 0)
			vec_push(&expected, index * INTERVAL_NS + 1);
		if (index < ROTATION_COUNT)
			vec_push(&expected, (index + 1) * INTERVAL_NS);
		assert_int_equal(loaded->samples.row_count, expected.count);
		assert_memory_equal(loaded->samples.timestamp_ns, expected.items,
				    expected.count * sizeof(*expected.items));
		assert_string_equal(get_sample_comm(loaded, 0), "worker");
	}
}

TEST(backlog_reduces_retained_data_until_its_batches_are_released)
{
	static const enum drop_policy expected[] = { DROP_NONE, DROP_STACKS, DROP_SAMPLES,
						     DROP_NONE };
	AUTO_FIXTURE struct fixture *fixture = start_processing();
	enum drop_policy actual[ARRAY_SIZE(expected)];

	/* A sample that is later than its batch's complete_until stays in the backlog. */
	for (size_t index = 0; index < 2; index++) {
		struct batch *batch = processing_thread_acquire_batch(fixture->processing);

		actual[index] = processing_thread_get_drop_policy(fixture->processing);
		add_padded_sample(batch, 1000, 128 * MIB);
		submit_batch(fixture, batch, 10);
	}
	actual[2] = processing_thread_get_drop_policy(fixture->processing);
	submit_batch(fixture, processing_thread_acquire_batch(fixture->processing), NS_PER_S);
	sem_wait(&fixture->flush_semaphore);
	actual[3] = processing_thread_get_drop_policy(fixture->processing);
	stop_processing(fixture);
	assert_memory_equal(actual, expected, sizeof(expected));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(batch_events_keep_their_text_and_alignment_after_reallocation),
		cmocka_unit_test(
			samples_shuffled_across_batches_are_processed_once_and_in_time_order),
		cmocka_unit_test(
			comm_event_in_later_batch_applies_to_pending_samples_after_its_time),
		cmocka_unit_test(batches_with_lost_samples_add_counters_and_loss_ranges),
		cmocka_unit_test(truncated_record_is_counted_as_corrupt_and_later_samples_are_kept),
		cmocka_unit_test(interval_end_splits_samples_between_files_by_time),
		cmocka_unit_test(backlog_reduces_retained_data_until_its_batches_are_released),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
