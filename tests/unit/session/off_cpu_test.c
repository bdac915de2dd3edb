/* Tests the accounting of blocked and runnable time. */
#include <math.h>

#include "session/session.h"
#include "support/profile_files.h"
#include "support/test.h"

constexpr uint64_t PERIOD_NS = 1000;
constexpr uint32_t PID = 10;
constexpr size_t THREAD_COUNT = 4;
constexpr size_t EVENT_COUNT = EVENT_INDEX_RUNNABLE + 1;
constexpr uint64_t READ_ADDRESS = 0x401000;
constexpr uint64_t POLL_ADDRESS = 0x402000;

/* The reference model of one thread. The arrays are indexed by event. */
struct thread_model {
	uint16_t state; /* the event that the thread's time currently belongs to */
	uint64_t elapsed_ns[EVENT_COUNT];
	uint64_t reported_ns[EVENT_COUNT];
};

struct fixture {
	struct profile *profile;
	struct memory_files files;
	struct profile_writer *writer;
	struct session *session;
	struct thread_model threads[THREAD_COUNT];
};

static void collect_reported_time(void *context, const struct profile *profile)
{
	struct thread_model *threads = context;
	const struct sample_table *samples = &profile->samples;

	for (size_t row = 0; row < samples->row_count; row++) {
		size_t thread_index = profile->threads.items[samples->thread[row]].tid - PID;

		assert_true(thread_index < THREAD_COUNT);
		assert_int_equal(samples->weight[row],
				 sample_table_get_sample_count(samples, row) * PERIOD_NS);
		threads[thread_index].reported_ns[samples->event[row]] += samples->weight[row];
	}
}

static struct fixture *create_fixture(void)
{
	static const char *const names[EVENT_COUNT] = { "cpu-clock", "blocked", "runnable" };
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));

	fixture->profile = profile_create();
	for (size_t index = 0; index < EVENT_COUNT; index++)
		profile_add_event(fixture->profile, (struct profile_event){ .name = names[index],
									    .period = PERIOD_NS });
	fixture->writer = profile_writer_create(memory_files_add(&fixture->files));
	fixture->session = session_create(&(struct session_options){
		.profile = fixture->profile,
		.arch = &arch_x86_64,
		.hooks = { .observe_samples = collect_reported_time, .context = fixture->threads },
		.output = { .mode = OUTPUT_MODE_WRITE,
			    .writer = fixture->writer,
			    .rotator = memory_files_get_rotator(&fixture->files) },
		.records_off_cpu = true,
	});
	return fixture;
}

static void destroy_fixture(struct fixture **variable)
{
	struct fixture *fixture = *variable;

	assert_ok(session_close(fixture->session));
	profile_writer_destroy(fixture->writer);
	memory_files_free(&fixture->files);
	profile_destroy(fixture->profile);
	free(fixture);
}
#define AUTO_FIXTURE AUTO(destroy_fixture)

static void send_event(struct fixture *fixture, uint32_t tid, uint64_t time_ns,
		       struct session_event event)
{
	event.pid = PID;
	event.tid = tid;
	event.timestamp_ns = time_ns;
	session_submit_event(fixture->session, &event);
}

/* Ends all waits, and emits the time that has no stack. */
static void reset_switches(struct fixture *fixture, uint64_t time_ns)
{
	send_event(fixture, 0, time_ns,
		   (struct session_event){ .type = SESSION_EVENT_SWITCH_RESET });
}

static void switch_out(struct fixture *fixture, uint32_t tid, uint64_t time_ns, bool is_preempted)
{
	send_event(fixture, tid, time_ns,
		   (struct session_event){ .type = SESSION_EVENT_SWITCH_OUT,
					   .is_preempted = is_preempted });
}

static void switch_in(struct fixture *fixture, uint32_t tid, uint64_t time_ns)
{
	send_event(fixture, tid, time_ns,
		   (struct session_event){ .type = SESSION_EVENT_SWITCH_IN });
}

/* Sends `sample` with a callchain of only sample.ip, whose memory is then overwritten. */
static void send_sample(struct fixture *fixture, uint32_t tid, uint64_t time_ns,
			struct sample sample)
{
	uint64_t addresses[] = { sample.ip };

	sample.callchain = addresses;
	sample.user_frame_count = ARRAY_SIZE(addresses);
	sample.valid_fields |= SAMPLE_CALLCHAIN;
	send_event(fixture, tid, time_ns,
		   (struct session_event){ .type = SESSION_EVENT_SAMPLE, .sample = sample });
	explicit_bzero(addresses, sizeof(addresses));
}

/* Sends the result of an instantaneous poll. Address 0 means that the thread was runnable. */
static void send_poll(struct fixture *fixture, uint32_t tid, uint64_t time_ns, uint64_t address)
{
	send_sample(fixture, tid, time_ns,
		    (struct sample){ .ip = address,
				     .event_index = EVENT_INDEX_BLOCKED,
				     .valid_fields = SAMPLE_REMOTE_READ |
						     (address ? 0 : SAMPLE_NO_USER_MODE) });
}

static void block_at_address(struct fixture *fixture, uint32_t tid, uint64_t time_ns,
			     uint64_t address)
{
	switch_out(fixture, tid, time_ns, false);
	send_poll(fixture, tid, time_ns, address);
}

/* Sends a wait as the BPF program does. */
static void send_sampled_wait(struct fixture *fixture, uint64_t time_ns, uint64_t sample_count,
			      uint64_t address, enum sample_field flags)
{
	send_sample(fixture, PID, time_ns,
		    (struct sample){ .ip = address,
				     .period = sample_count,
				     .event_index = EVENT_INDEX_BLOCKED,
				     .valid_fields = flags });
}

/*
 * Sums the weights of `event` at the leaf `address`. Address 0 selects
 * STACK_TERMINATION_WAIT_NOT_SEEN.
 */
static uint64_t sum_weights(const struct profile *profile, uint16_t event, uint64_t address)
{
	const struct sample_table *samples = &profile->samples;
	uint64_t total_ns = 0;

	for (size_t row = 0; row < samples->row_count; row++) {
		uint32_t stack = samples->stack[row];
		bool is_match = !address && stack == STACK_TERMINATION_WAIT_NOT_SEEN;

		if (address && !stack_is_root(stack)) {
			uint32_t location_id = profile->nodes.items[stack].location;

			is_match = profile->locations.items[location_id].offset == address;
		}
		if (is_match && samples->event[row] == event)
			total_ns += samples->weight[row];
	}
	return total_ns;
}

TEST(blocked_time_is_attributed_to_stack_of_each_wait)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	block_at_address(fixture, PID, 1000, READ_ADDRESS);
	switch_in(fixture, PID, 4000);
	block_at_address(fixture, PID, 5000, POLL_ADDRESS);
	switch_in(fixture, PID, 12000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, READ_ADDRESS), 3000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, POLL_ADDRESS), 7000);
}

TEST(preempted_time_is_attributed_to_last_on_cpu_stack)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	send_sample(fixture, PID, 500, (struct sample){ .ip = READ_ADDRESS, .period = PERIOD_NS });
	switch_out(fixture, PID, 1000, true);
	switch_in(fixture, PID, 3000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_RUNNABLE, READ_ADDRESS), 2000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, READ_ADDRESS), 0);
}

TEST(time_without_stack_is_reported_as_not_seen_at_thread_exit)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	switch_out(fixture, PID, 1000, false);
	switch_in(fixture, PID, 6000);
	assert_int_equal(fixture->profile->samples.row_count, 0);
	send_event(fixture, PID, 7000, (struct session_event){ .type = SESSION_EVENT_EXIT });
	switch_out(fixture, PID, 7100, false);
	reset_switches(fixture, 90000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, 0), 5000);
}

TEST(polled_stack_is_used_only_if_thread_was_blocked_during_entire_read)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();
	struct sample polled = { .event_index = EVENT_INDEX_BLOCKED,
				 .valid_fields = SAMPLE_REMOTE_READ,
				 .period = 100 };

	switch_out(fixture, PID, 1000, false);
	polled.ip = READ_ADDRESS;
	send_sample(fixture, PID, 1099, polled);
	polled.ip = POLL_ADDRESS;
	send_sample(fixture, PID, 1100, polled);
	switch_in(fixture, PID, 5000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, READ_ADDRESS), 0);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, POLL_ADDRESS), 4000);
}

TEST(time_after_switch_reset_is_not_counted)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	block_at_address(fixture, PID, 1000, READ_ADDRESS);
	reset_switches(fixture, 3000);
	switch_in(fixture, PID, 50000);
	reset_switches(fixture, 60000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, READ_ADDRESS), 2000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, 0), 0);
}

static void rotate_interval(struct fixture *fixture, uint64_t time_ns)
{
	session_flush_waits(fixture->session, time_ns);
	session_flush(fixture->session, time_ns);
	session_rotate_file(fixture->session);
}

static void switch_random_thread(struct fixture *fixture, uint64_t time_ns,
				 struct thread_model *threads, uint64_t *seed)
{
	size_t thread_index = random_get_below(seed, THREAD_COUNT);
	struct thread_model *thread = &threads[thread_index];
	uint32_t tid = PID + thread_index;

	if (thread->state != EVENT_INDEX_ON_CPU) {
		thread->state = EVENT_INDEX_ON_CPU;
		switch_in(fixture, tid, time_ns);
		return;
	}
	thread->state = random_get_below(seed, 3) ? EVENT_INDEX_BLOCKED : EVENT_INDEX_RUNNABLE;
	switch_out(fixture, tid, time_ns, thread->state == EVENT_INDEX_RUNNABLE);
	if (random_get_below(seed, 2))
		send_poll(fixture, tid, time_ns, READ_ADDRESS + random_get_below(seed, 8));
}

static void assert_time_conserved(uint64_t seed)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();
	struct thread_model *threads = fixture->threads;
	uint64_t max_step_ns = 20 << random_get_below(&seed, 9);
	uint64_t time_ns = 1;

	for (size_t step = 0; step < 500; step++) {
		uint64_t action = random_get_below(&seed, 40);
		uint64_t step_ns = random_get_below(&seed, max_step_ns);

		if (action == 0)
			rotate_interval(fixture, time_ns);
		else if (action < 4)
			session_flush(fixture->session, time_ns);
		else
			switch_random_thread(fixture, time_ns, threads, &seed);
		time_ns += step_ns;
		for (size_t index = 0; index < THREAD_COUNT; index++)
			threads[index].elapsed_ns[threads[index].state] += step_ns;
	}
	reset_switches(fixture, time_ns);
	session_flush(fixture->session, time_ns);
	for (size_t index = 0; index < THREAD_COUNT; index++) {
		for (size_t event = EVENT_INDEX_BLOCKED; event <= EVENT_INDEX_RUNNABLE; event++) {
			uint64_t elapsed_ns = threads[index].elapsed_ns[event];

			assert_in_range(threads[index].reported_ns[event],
					saturating_sub(elapsed_ns, PERIOD_NS - 1),
					elapsed_ns + PERIOD_NS - 1);
		}
	}
}

TEST(random_schedules_with_flushes_and_rotations_conserve_time_within_one_period)
{
	for (uint64_t seed = 1; seed <= 30; seed++)
		assert_time_conserved(seed);
}

TEST(preempted_time_does_not_get_stack_from_before_last_block)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	send_sample(fixture, PID, 500, (struct sample){ .ip = READ_ADDRESS, .period = PERIOD_NS });
	switch_out(fixture, PID, 1000, false);
	switch_in(fixture, PID, 2000);
	switch_out(fixture, PID, 3000, true);
	switch_in(fixture, PID, 5000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_RUNNABLE, 0), 2000);
}

TEST(missed_wait_does_not_get_stack_of_wait_with_other_duration)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	block_at_address(fixture, PID, 1 * NS_PER_MS, POLL_ADDRESS);
	switch_in(fixture, PID, 21 * NS_PER_MS);
	switch_out(fixture, PID, 22 * NS_PER_MS, false);
	switch_in(fixture, PID, 24 * NS_PER_MS);
	reset_switches(fixture, 25 * NS_PER_MS);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, 0), 2 * NS_PER_MS);
}

TEST(time_in_run_queue_is_not_given_to_other_call_site)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	block_at_address(fixture, PID, 10 * NS_PER_MS, READ_ADDRESS);
	switch_in(fixture, PID, 13 * NS_PER_MS);
	block_at_address(fixture, PID, 20 * NS_PER_MS, 0);
	switch_in(fixture, PID, 23 * NS_PER_MS);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, 0), 3 * NS_PER_MS);
}

/* Repeats a cycle of waits, whose first is at READ_ADDRESS, under seeded Poisson polls. */
static void assert_share_is_unbiased(const uint64_t durations_us[static 3])
{
	constexpr double MEAN_INTERVAL_NS = 5 * NS_PER_MS;
	constexpr uint64_t RANDOM_RANGE = 1 << 30;
	AUTO_FIXTURE struct fixture *fixture = create_fixture();
	uint64_t seed = 1, time_ns = 1, poll_ns = 1, expected_ns = 0;

	while (expected_ns < 20 * NS_PER_S) {
		for (size_t index = 0; index < 3; index++) {
			switch_out(fixture, PID, time_ns, false);
			time_ns += durations_us[index] * NS_PER_US;
			while (poll_ns < time_ns) {
				double uniform = (random_get_below(&seed, RANDOM_RANGE) + 1.0) /
						 RANDOM_RANGE;

				send_poll(fixture, PID, poll_ns,
					  index ? POLL_ADDRESS : READ_ADDRESS);
				poll_ns += (uint64_t)(-log(uniform) * MEAN_INTERVAL_NS);
			}
			switch_in(fixture, PID, time_ns);
		}
		expected_ns += durations_us[0] * NS_PER_US;
	}
	reset_switches(fixture, time_ns);
	assert_in_range(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, READ_ADDRESS),
			expected_ns / 100 * 96, expected_ns / 100 * 104);
}

TEST(periodic_waits_keep_their_share)
{
	static const uint64_t cycles_us[][3] = {
		{ 2000, 20000, 0 }, { 300, 4700, 5000 },  { 2000, 2000, 100000 },
		{ 4200, 6200, 0 },  { 6200, 4200, 4200 },
	};

	for (size_t index = 0; index < ARRAY_SIZE(cycles_us); index++)
		assert_share_is_unbiased(cycles_us[index]);
}

TEST(continued_wait_has_stack_of_adjacent_record_only)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	send_sampled_wait(fixture, 1000, 3, READ_ADDRESS, 0);
	send_sampled_wait(fixture, 4000, 2, 0, SAMPLE_WAIT_CONTINUED);
	send_sampled_wait(fixture, 9000, 4, 0, SAMPLE_WAIT_CONTINUED);
	send_sampled_wait(fixture, 20000, 6, POLL_ADDRESS, SAMPLE_PREEMPTED);
	reset_switches(fixture, 30000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, READ_ADDRESS), 5000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, 0), 4000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_RUNNABLE, POLL_ADDRESS), 6000);
}

TEST(sampled_wait_is_split_at_end_of_interval)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	send_sampled_wait(fixture, 1000, 10, READ_ADDRESS, 0);
	rotate_interval(fixture, 5000);
	assert_int_equal(fixture->threads[0].reported_ns[EVENT_INDEX_BLOCKED], 4000);
	reset_switches(fixture, 30000);
	assert_int_equal(sum_weights(fixture->profile, EVENT_INDEX_BLOCKED, READ_ADDRESS), 6000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocked_time_is_attributed_to_stack_of_each_wait),
		cmocka_unit_test(preempted_time_is_attributed_to_last_on_cpu_stack),
		cmocka_unit_test(time_without_stack_is_reported_as_not_seen_at_thread_exit),
		cmocka_unit_test(
			polled_stack_is_used_only_if_thread_was_blocked_during_entire_read),
		cmocka_unit_test(time_after_switch_reset_is_not_counted),
		cmocka_unit_test(
			random_schedules_with_flushes_and_rotations_conserve_time_within_one_period),
		cmocka_unit_test(preempted_time_does_not_get_stack_from_before_last_block),
		cmocka_unit_test(missed_wait_does_not_get_stack_of_wait_with_other_duration),
		cmocka_unit_test(time_in_run_queue_is_not_given_to_other_call_site),
		cmocka_unit_test(periodic_waits_keep_their_share),
		cmocka_unit_test(continued_wait_has_stack_of_adjacent_record_only),
		cmocka_unit_test(sampled_wait_is_split_at_end_of_interval),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
