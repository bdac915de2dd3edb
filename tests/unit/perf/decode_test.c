/* Tests the decoder of perf records and the ordering queue. */
#include "perf/ordered_events.h"
#include "support/records.h"
#include "support/test.h"

constexpr uint64_t KERNEL = PERF_CONTEXT_KERNEL;
constexpr uint64_t USER = PERF_CONTEXT_USER;

static const struct event_attr callchain_attr = {
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
	.flags = BIT(ATTR_SAMPLE_ID_ALL),
	.period = 1000,
	.max_stack = DEFAULT_MAX_STACK,
};

struct event_log {
	size_t count;
	struct session_event last_event;
	uint64_t period_sum;
};

/* Reads all data that `event` points to, so that ASan detects a pointer past the record. */
static void log_event(void *context, const struct session_event *event)
{
	struct event_log *log = context;
	const struct sample *sample = &event->sample;

	log->count++;
	log->last_event = *event;
	if (event->type == SESSION_EVENT_MMAP)
		assert_true(strlen(event->mmap.path) < UINT16_MAX);
	if (event->type != SESSION_EVENT_SAMPLE)
		return;
	log->period_sum += sample->period;
	assert_true(sample->kernel_frame_count + sample->user_frame_count <= (int)MAX_RECORD_WORDS);
	if (sample->valid_fields & SAMPLE_STACK)
		free(xmemdup(sample->stack_copies[0].bytes, sample->stack_copies[0].size));
	if (sample->valid_fields & SAMPLE_RAW)
		free(xmemdup(sample->raw, sample->raw_size));
}

static void assert_callchain_decoded(const uint64_t *words, size_t count,
				     size_t expected_kernel_count, const uint64_t *expected_frames,
				     size_t expected_frame_count, uint64_t cookie)
{
	for (int swap = 0; swap < 2; swap++) {
		struct event_log log = {};
		struct decoder *decoder =
			decoder_create((struct session_event_sink){ log_event, &log });
		AUTO_RECORD_BUILDER struct record_builder builder = { .needs_byte_swap = swap };
		const struct sample *sample = &log.last_event.sample;

		record_begin(&builder, PERF_RECORD_SAMPLE,
			     expected_kernel_count ? PERF_RECORD_MISC_KERNEL
						   : PERF_RECORD_MISC_USER);
		record_put_u64(&builder, expected_frames[0]);
		record_put_u32(&builder, 7);
		record_put_u32(&builder, 8);
		record_put_u64(&builder, 99);
		record_put_callchain(&builder, words, count);

		struct perf_record record = record_end(&builder);
		assert_int_equal(perf_record_get_timestamp(&callchain_attr, &record), 99);
		assert_true(decoder_process_record(decoder, &callchain_attr, record));
		assert_int_equal(log.last_event.pid, 7);
		assert_int_equal(log.last_event.tid, 8);
		assert_int_equal(sample->period, 1000);
		assert_int_equal(sample->kernel_frame_count, expected_kernel_count);
		assert_int_equal(sample->user_frame_count,
				 expected_frame_count - expected_kernel_count);
		assert_memory_equal(sample->callchain, expected_frames,
				    expected_frame_count * sizeof(*expected_frames));
		assert_int_equal(sample->valid_fields & SAMPLE_COOKIE ? sample->cookie : 0, cookie);
		decoder_destroy(decoder);
	}
}

TEST(context_markers_separate_kernel_and_user_frames)
{
	assert_callchain_decoded(WORDS(KERNEL, 1, 2, USER, 3, 4, 5), 2, WORDS(1, 2, 3, 4, 5), 0);
	assert_callchain_decoded(WORDS(USER, 3, 4), 0, WORDS(3, 4), 0);
	assert_callchain_decoded(WORDS(KERNEL, 1, 2, CONTEXT_USER_DEFERRED, 77), 2, WORDS(1, 2),
				 77);
}

TEST(user_frame_equal_to_marker_is_preserved)
{
	assert_callchain_decoded(
		WORDS(KERNEL, 1, USER, 3, UINT64_MAX, KERNEL, USER, 0, CONTEXT_USER_DEFERRED, 4), 1,
		WORDS(1, 3, UINT64_MAX, KERNEL, USER, 0, CONTEXT_USER_DEFERRED, 4), 0);
}

TEST(group_read_emits_sample_per_changed_counter)
{
	struct event_attr attr = { .sample_type = PERF_SAMPLE_READ,
				   .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID };
	struct event_log log = {};
	struct decoder *decoder = decoder_create((struct session_event_sink){ log_event, &log });
	AUTO_RECORD_BUILDER struct record_builder builder = {};

	AUTO(map_free) struct map event_index_by_id = {};

	map_put_id(&event_index_by_id, 51, 0);
	map_put_id(&event_index_by_id, 52, 1);
	decoder->event_index_by_id = &event_index_by_id;
	for (uint64_t iteration = 1; iteration <= 3; iteration++) {
		record_begin(&builder, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
		record_put_u64(&builder, 2);
		record_put_u64(&builder, 100 * iteration);
		record_put_u64(&builder, 51);
		record_put_u64(&builder, 7);
		record_put_u64(&builder, 52);
		assert_true(decoder_process_record(decoder, &attr, record_end(&builder)));
	}
	assert_int_equal(log.count, 4);
	assert_int_equal(log.period_sum, 307);
	decoder_destroy(decoder);
}

TEST(decoder_stays_in_bounds_on_random_records)
{
	uint64_t rng_state = 1;
	struct event_log log = {};
	struct decoder *decoder = decoder_create((struct session_event_sink){ log_event, &log });
	size_t rejected_count = 0;

	for (int iteration = 0; iteration < 50000; iteration++) {
		struct event_attr attr = {
			.sample_type =
				random_get_u64(&rng_state) & random_get_below(&rng_state, BIT(20)),
			.read_format = random_get_u64(&rng_state),
			.branch_sample_type = random_get_u64(&rng_state),
			.flags = random_get_u64(&rng_state),
			.user_register_mask = random_get_below(&rng_state, 64),
		};
		AUTO_RECORD_BUILDER struct record_builder builder = { .needs_byte_swap =
									      iteration & 1 };

		record_begin(&builder,
			     iteration % 3 ? PERF_RECORD_SAMPLE : random_get_below(&rng_state, 24),
			     random_get_u64(&rng_state));
		for (size_t words = random_get_below(&rng_state, 40); words; words--)
			record_put_u64(&builder, random_get_below(&rng_state, 8)
							 ? random_get_below(&rng_state, 9)
							 : random_get_u64(&rng_state));
		record_end(&builder);

		AUTO_FREE void *exact_size_copy = xmemdup(builder.bytes.items, builder.bytes.count);
		struct perf_record record =
			perf_record_from_header(exact_size_copy, builder.needs_byte_swap);
		perf_record_get_timestamp(&attr, &record);
		perf_record_get_event_id(&attr, &record);
		if (!decoder_process_record(decoder, &attr, record))
			rejected_count++;
	}
	assert_true(log.count > 10000 && rejected_count > 1000);
	decoder_destroy(decoder);
}

static void append_record(void *delivered, const void *record)
{
	vec_push((u64_vec *)delivered, (uintptr_t)record);
}

TEST(ordered_events_flush_is_stable_by_timestamp)
{
	struct ordered_events queue = {};
	AUTO_VEC(u64_vec) delivered = {};
	const uint64_t timestamps[] = { 30, 10, 50, 30, 20 }, expected[] = { 1, 4, 0, 3, 2 };

	for (uintptr_t i = 0; i < ARRAY_SIZE(timestamps); i++)
		ordered_events_add(&queue, timestamps[i], (void *)i);
	ordered_events_flush(&queue, 30, append_record, &delivered);
	assert_int_equal(delivered.count, 4);
	ordered_events_flush(&queue, UINT64_MAX, append_record, &delivered);
	assert_memory_equal(delivered.items, expected, sizeof(expected));
	ordered_events_free(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(context_markers_separate_kernel_and_user_frames),
		cmocka_unit_test(user_frame_equal_to_marker_is_preserved),
		cmocka_unit_test(group_read_emits_sample_per_changed_counter),
		cmocka_unit_test(decoder_stays_in_bounds_on_random_records),
		cmocka_unit_test(ordered_events_flush_is_stable_by_timestamp),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
