/* Tests how unwinding results update the stack size hints of the BPF sampler. */
#include "capture/bpf_sample.h"
#include "support/test.h"

constexpr uint32_t DEFAULT_EXEC_ID = 7;
constexpr uint64_t STACK_ADDRESS = 0x7f0000000000;
/* The bytes above the root frame's stack pointer that a copy must include. */
constexpr uint64_t ROOT_MARGIN_BYTES = 256;

/* A copied stack and the result of unwinding it. */
struct observation {
	uint32_t exec_id; /* 0 selects DEFAULT_EXEC_ID */
	uint8_t flags;
	uint64_t copied_bytes;
	uint64_t depth_bytes; /* from the start of the copy to the last frame's stack pointer */
	enum stack_termination termination;
	bool is_on_signal_stack;
	bool has_no_frames;
};

/* Updates `hints` from `observation`, and returns the hint of the observation's exec. */
static struct stack_size_hint update_hint(struct stack_size_hint *hints,
					  struct observation observation)
{
	struct unwind_summary summary = {
		.leaf_sp = STACK_ADDRESS,
		.outermost_sp = STACK_ADDRESS + observation.depth_bytes,
		.frame_count = observation.has_no_frames ? 0 : 2,
		.termination = observation.termination,
	};
	struct bpf_sample sample = {
		.flags = observation.flags,
		.exec_id = observation.exec_id ?: DEFAULT_EXEC_ID,
	};

	if (observation.is_on_signal_stack)
		sample.segments[sample.segment_count++] =
			(struct bpf_stack_segment){ .address = 0x10000, .size = 2048 };
	sample.segments[sample.segment_count++] =
		(struct bpf_stack_segment){ .address = STACK_ADDRESS,
					    .size = observation.copied_bytes };
	bpf_sample_update_stack_size_hint(hints, &sample, &summary);
	return hints[sample.exec_id % SAMPLER_HINT_COUNT];
}

static struct observation describe_guessed_stack(uint64_t copied_bytes, uint64_t depth_bytes,
						 enum stack_termination termination)
{
	return (struct observation){ .flags = BPF_SAMPLE_TOP_GUESSED,
				     .copied_bytes = copied_bytes,
				     .depth_bytes = depth_bytes,
				     .termination = termination };
}

/* Describes a thread's stack with `tls_size` between its top and the thread pointer. */
static struct observation describe_thread_stack(uint64_t tls_size,
						enum stack_termination termination)
{
	return (struct observation){ .flags = BPF_SAMPLE_TOP_FROM_THREAD_POINTER,
				     .copied_bytes = 1000 + ROOT_MARGIN_BYTES + tls_size,
				     .depth_bytes = 1000,
				     .termination = termination };
}

TEST(guessed_size_after_complete_unwinds_is_twice_maximum_depth_plus_one_page)
{
	struct stack_size_hint hints[SAMPLER_HINT_COUNT] = {};
	uint64_t max_depth_bytes = 0;
	uint64_t seed = 1;

	for (size_t iteration = 0; iteration < 100; iteration++) {
		uint64_t depth_bytes = random_get_below(&seed, SAMPLER_DEFAULT_COPY_SIZE);
		struct observation observation = describe_guessed_stack(
			SAMPLER_DEFAULT_COPY_SIZE, depth_bytes, STACK_TERMINATION_ROOT);

		observation.is_on_signal_stack = iteration % 2 == 0;
		max_depth_bytes = MAX(max_depth_bytes, depth_bytes);
		assert_int_equal(update_hint(hints, observation).copy_size,
				 2 * (max_depth_bytes + ROOT_MARGIN_BYTES) + SAMPLER_PAGE_SIZE);
	}
}

TEST(guessed_size_after_truncated_copy_quadruples_up_to_maximum)
{
	static const uint64_t sizes[] = { 32 << 10, 128 << 10, 512 << 10, SAMPLER_MAX_STACK_SIZE,
					  SAMPLER_MAX_STACK_SIZE };
	struct stack_size_hint hints[SAMPLER_HINT_COUNT] = {};

	for (size_t index = 1; index < ARRAY_SIZE(sizes); index++) {
		struct observation observation = describe_guessed_stack(
			sizes[index - 1], 100, STACK_TERMINATION_COPY_TOO_SMALL);

		assert_int_equal(update_hint(hints, observation).copy_size, sizes[index]);
	}
}

TEST(tls_size_is_learned_from_first_complete_unwind_only)
{
	struct stack_size_hint hints[SAMPLER_HINT_COUNT] = {};

	assert_int_equal(
		update_hint(hints, describe_thread_stack(9000, STACK_TERMINATION_NO_RULE)).tls_size,
		0);
	assert_int_equal(
		update_hint(hints, describe_thread_stack(-8, STACK_TERMINATION_ROOT)).tls_size, 0);
	assert_int_equal(
		update_hint(hints, describe_thread_stack(3000, STACK_TERMINATION_ROOT)).tls_size,
		3000);
	assert_int_equal(
		update_hint(hints, describe_thread_stack(5000, STACK_TERMINATION_ROOT)).tls_size,
		3000);
}

TEST(tls_size_after_unreadable_page_stays_zero)
{
	struct stack_size_hint hints[SAMPLER_HINT_COUNT] = {};

	assert_int_equal(
		update_hint(hints, describe_thread_stack(3000, STACK_TERMINATION_ROOT)).tls_size,
		3000);
	assert_int_equal(
		update_hint(hints, describe_thread_stack(0, STACK_TERMINATION_PAGE_UNREADABLE))
			.tls_size,
		0);
	assert_int_equal(
		update_hint(hints, describe_thread_stack(3000, STACK_TERMINATION_ROOT)).tls_size,
		0);
}

TEST(exec_with_colliding_index_does_not_inherit_previous_hint)
{
	struct stack_size_hint hints[SAMPLER_HINT_COUNT] = {};
	struct observation colliding = describe_thread_stack(3000, STACK_TERMINATION_ROOT);

	update_hint(hints, describe_guessed_stack(4096, 100, STACK_TERMINATION_COPY_TOO_SMALL));
	update_hint(hints, describe_thread_stack(0, STACK_TERMINATION_PAGE_UNREADABLE));
	colliding.exec_id = DEFAULT_EXEC_ID + SAMPLER_HINT_COUNT;

	struct stack_size_hint hint = update_hint(hints, colliding);
	assert_int_equal(hint.exec_id, colliding.exec_id);
	assert_int_equal(hint.copy_size, 0);
	assert_int_equal(hint.tls_size, 3000);
}

TEST(sample_with_known_top_or_overload_or_no_frames_changes_no_hint)
{
	static const struct observation observations[] = {
		{ .flags = 0, .copied_bytes = 4096 },
		{ .flags = BPF_SAMPLE_TOP_GUESSED | BPF_SAMPLE_STACK_DROPPED,
		  .copied_bytes = 4096 },
		{ .flags = BPF_SAMPLE_TOP_GUESSED, .copied_bytes = 4096, .has_no_frames = true },
	};
	static const struct stack_size_hint expected[SAMPLER_HINT_COUNT] = {};
	struct stack_size_hint hints[SAMPLER_HINT_COUNT] = {};

	for (size_t index = 0; index < ARRAY_SIZE(observations); index++) {
		update_hint(hints, observations[index]);
		assert_memory_equal(hints, expected, sizeof(expected));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			guessed_size_after_complete_unwinds_is_twice_maximum_depth_plus_one_page),
		cmocka_unit_test(guessed_size_after_truncated_copy_quadruples_up_to_maximum),
		cmocka_unit_test(tls_size_is_learned_from_first_complete_unwind_only),
		cmocka_unit_test(tls_size_after_unreadable_page_stays_zero),
		cmocka_unit_test(exec_with_colliding_index_does_not_inherit_previous_hint),
		cmocka_unit_test(sample_with_known_top_or_overload_or_no_frames_changes_no_hint),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
