/* Tests how CPU time without samples is divided by cause. */
#include "capture/unsampled_time.h"

#include "support/test.h"

static const struct perf_event_attr cpu_clock = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_CPU_CLOCK,
	.sample_period = NS_PER_MS,
};
static const struct perf_event_attr cycles = {
	.type = PERF_TYPE_HARDWARE,
	.config = PERF_COUNT_HW_CPU_CYCLES,
	.freq = 1,
	.sample_freq = 1000,
};

/* Ten threads ran for `cpu_ms`, of which a clock counted `counted_ms` and sampled `sampled_ms`. */
static struct unsampled_time_input make_input(uint64_t cpu_ms, uint64_t counted_ms,
					      uint64_t sampled_ms)
{
	return (struct unsampled_time_input){
		.attr = &cpu_clock,
		.totals = { .sample_count = sampled_ms,
			    .period_sum = sampled_ms * NS_PER_MS,
			    .event_count = counted_ms * NS_PER_MS,
			    .running_ns = counted_ms * NS_PER_MS,
			    .instance_count = 10 },
		.measured = { .target = { .total_ns = cpu_ms * NS_PER_MS },
			      .max_switch_count = UINT64_MAX },
	};
}

static uint64_t compute_stat_ms(const struct unsampled_time_input *input, enum recording_stat stat)
{
	uint64_t stats[RECORDING_STAT_COUNT] = {};

	unsampled_time_compute(input, stats);
	return stats[stat] / NS_PER_MS;
}

static uint64_t compute_defect_ms(const struct unsampled_time_input *input)
{
	uint64_t stats[RECORDING_STAT_COUNT] = {};

	return unsampled_time_compute(input, stats) / NS_PER_MS;
}

TEST(shortfall_beyond_one_period_per_thread_is_missed_time)
{
	struct unsampled_time_input input = make_input(1000, 1000, 900);

	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_SHORT_NS), 10);
	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_MISSED_NS), 90);
	assert_int_equal(compute_defect_ms(&input), 100);
}

TEST(excluded_kernel_time_is_a_defect_only_if_it_was_denied)
{
	struct unsampled_time_input input = make_input(1000, 1000, 900);
	struct perf_event_attr user_clock = cpu_clock;

	user_clock.exclude_kernel = 1;
	input.attr = &user_clock;
	assert_int_equal(compute_defect_ms(&input), 0);
	input.is_kernel_denied = true;
	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_KERNEL_NS), 90);
	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_MISSED_NS), 0);
}

TEST(time_that_the_event_did_not_count_is_detached_or_other)
{
	struct unsampled_time_input input = make_input(2400, 800, 800);

	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_CPU_NS), 2400);
	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_OTHER_NS), 1600);
	input.measured.has_protected_process = true;
	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_DETACHED_NS), 1600);
	assert_int_equal(compute_defect_ms(&input), 1600);
}

TEST(exec_and_steal_time_are_not_defects)
{
	struct unsampled_time_input short_run = make_input(24, 21, 20);
	struct unsampled_time_input preempted_run = make_input(1000, 1300, 1000);

	assert_int_equal(compute_defect_ms(&short_run), 0);
	assert_int_equal(compute_stat_ms(&short_run, RECORDING_STAT_UNSAMPLED_NOISE_NS), 4);
	preempted_run.measured.host_steal_ns = 300 * NS_PER_MS;
	assert_int_equal(compute_defect_ms(&preempted_run), 0);
}

TEST(late_samples_count_with_their_whole_period)
{
	struct unsampled_time_input input = make_input(1000, 1000, 1000);

	input.totals.sample_count = 600;
	assert_int_equal(compute_defect_ms(&input), 0);
}

TEST(sampling_error_of_a_filtered_event_depends_on_context_switches)
{
	struct unsampled_time_input input = make_input(1000, 8000, 920);

	input.is_filtered = true;
	assert_int_equal(compute_defect_ms(&input), 0);
	input.measured.max_switch_count = 50;
	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_SKIPPED_NS), 80);
}

TEST(skipped_cycles_samples_are_converted_to_time)
{
	struct unsampled_time_input input = make_input(2000, 2000, 1500);

	input.attr = &cycles;
	input.uses_bpf = true;
	/* The processor runs at 3 GHz. */
	input.totals.event_count *= 3;
	input.totals.period_sum *= 3;
	assert_int_equal(compute_defect_ms(&input), 500);
	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_SKIPPED_NS), 490);
	input.is_filtered = true;
	assert_int_equal(compute_stat_ms(&input, RECORDING_STAT_UNSAMPLED_SKIPPED_NS), 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shortfall_beyond_one_period_per_thread_is_missed_time),
		cmocka_unit_test(excluded_kernel_time_is_a_defect_only_if_it_was_denied),
		cmocka_unit_test(time_that_the_event_did_not_count_is_detached_or_other),
		cmocka_unit_test(exec_and_steal_time_are_not_defects),
		cmocka_unit_test(late_samples_count_with_their_whole_period),
		cmocka_unit_test(sampling_error_of_a_filtered_event_depends_on_context_switches),
		cmocka_unit_test(skipped_cycles_samples_are_converted_to_time),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
