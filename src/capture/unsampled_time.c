/* Reconciles the periods of a sampler's samples with its event and with the scheduler's CPU time.
 */
#include "capture/unsampled_time.h"

#include <math.h>

#include "perf/attr.h"

/* The events of a command start late in its exec, and end early in its exit. */
constexpr uint64_t EXEC_AND_EXIT_NS = 5 * NS_PER_MS;
/* A shortfall of this many standard deviations occurs by chance once in 30000 recordings. */
constexpr double SIGNIFICANT_DEVIATION_COUNT = 4;
/* The kernel adjusts the period of a hardware event, and only approaches its frequency. */
constexpr double FREQUENCY_TOLERANCE = 0.05;

struct reconciliation {
	const struct unsampled_time_input *input;
	uint64_t *stats;
	uint64_t unsampled_ns; /* the sum of the times that have a cause */
};

static uint64_t scale_time(uint64_t time_ns, uint64_t numerator, uint64_t denominator)
{
	return denominator ? (uint64_t)((double)time_ns * numerator / denominator) : 0;
}

/* Counts `time_ns` under `cause`, unless it is at most `tolerance_ns`. */
static void add_time(struct reconciliation *result, enum recording_stat cause, uint64_t time_ns,
		     uint64_t tolerance_ns)
{
	if (time_ns <= tolerance_ns) {
		result->stats[RECORDING_STAT_UNSAMPLED_NOISE_NS] += time_ns;
		return;
	}
	result->stats[cause] += time_ns;
	result->unsampled_ns += time_ns;
}

static bool is_clock(const struct unsampled_time_input *input)
{
	return event_attr_is_clock(input->attr->type, input->attr->config);
}

/* Returns whether the event advances whenever the target runs, unlike a page fault does. */
static bool is_continuous(const struct unsampled_time_input *input)
{
	return is_clock(input) || input->attr->type == PERF_TYPE_HARDWARE ||
	       input->attr->type == PERF_TYPE_HW_CACHE || input->attr->type == PERF_TYPE_RAW;
}

static bool is_mode_excluded_by_user(const struct unsampled_time_input *input)
{
	return input->attr->exclude_user ||
	       (input->attr->exclude_kernel && !input->is_kernel_denied);
}

/* Returns the share of `cpu_ns` in the host's steal time, which some kernels count as CPU time. */
static uint64_t estimate_steal_time(const struct measured_time *measured, uint64_t cpu_ns)
{
	return scale_time(cpu_ns, measured->host_steal_ns,
			  measured->host_busy_ns + measured->host_steal_ns);
}

static uint64_t get_measurement_tolerance(const struct measured_time *measured)
{
	return EXEC_AND_EXIT_NS + measured->error_ns +
	       estimate_steal_time(measured, measured->target.total_ns);
}

/* Returns the time that the samples of a filtered event represent. */
static uint64_t estimate_filtered_sampled_time(const struct unsampled_time_input *input)
{
	const struct sampled_totals *totals = &input->totals;

	if (is_clock(input))
		return totals->period_sum;
	if (input->attr->freq)
		return scale_time(NS_PER_S, totals->sample_count, input->attr->sample_freq);
	/* The running time includes idle time, so this estimate errs on the high side. */
	return scale_time(totals->running_ns, totals->period_sum, totals->event_count);
}

/*
 * A per-CPU timer samples the target at random. Each run between two context switches adds at most
 * 1/4 to the variance of the sample count, which is never more than that of a Poisson process.
 */
static uint64_t get_sampling_tolerance(const struct unsampled_time_input *input, uint64_t period_ns)
{
	double expected_count = (double)input->measured.target.total_ns / MAX(period_ns, 1);
	double run_count = (double)input->measured.max_switch_count + input->totals.instance_count;

	return SIGNIFICANT_DEVIATION_COUNT * sqrt(fmin(expected_count, run_count / 4)) * period_ns;
}

static void reconcile_filtered_event(struct reconciliation *result)
{
	const struct unsampled_time_input *input = result->input;
	uint64_t cpu_ns = input->measured.target.total_ns;
	uint64_t sampled_ns = estimate_filtered_sampled_time(input);
	uint64_t period_ns = sampled_ns / MAX(input->totals.sample_count, 1);

	result->stats[RECORDING_STAT_CPU_NS] = is_clock(input) ? MAX(cpu_ns, sampled_ns) : cpu_ns;
	if (is_mode_excluded_by_user(input))
		return;
	if (is_clock(input))
		period_ns = input->attr->sample_period;
	else if (input->attr->freq)
		period_ns = NS_PER_S / input->attr->sample_freq;
	else if (!period_ns)
		return;

	uint64_t tolerance_ns = get_measurement_tolerance(&input->measured) +
				get_sampling_tolerance(input, period_ns);
	if (!is_clock(input))
		tolerance_ns += FREQUENCY_TOLERANCE * cpu_ns;
	add_time(result, RECORDING_STAT_UNSAMPLED_SKIPPED_NS, saturating_sub(cpu_ns, sampled_ns),
		 tolerance_ns);
}

/* Divides `unsampled_ns`, during which the event counted, by cause. */
static void divide_counted_time(struct reconciliation *result, uint64_t unsampled_ns,
				uint64_t period_ns)
{
	const struct unsampled_time_input *input = result->input;
	/* On each CPU that it used, a thread ends within a period, on average halfway. */
	uint64_t incomplete_ns = MIN(unsampled_ns, input->totals.instance_count * period_ns);
	uint64_t remaining_ns = unsampled_ns - incomplete_ns;
	uint64_t tolerance_ns = 2 * period_ns;

	add_time(result, RECORDING_STAT_UNSAMPLED_SHORT_NS, incomplete_ns,
		 is_continuous(input) ? tolerance_ns : UINT64_MAX);
	if (is_clock(input) && input->is_kernel_denied) {
		add_time(result, RECORDING_STAT_UNSAMPLED_KERNEL_NS, remaining_ns, tolerance_ns);
		return;
	}
	tolerance_ns += get_measurement_tolerance(&input->measured);
	add_time(result,
		 input->uses_bpf ? RECORDING_STAT_UNSAMPLED_SKIPPED_NS
				 : RECORDING_STAT_UNSAMPLED_MISSED_NS,
		 remaining_ns, tolerance_ns);
}

/* Converts the count that no sample covers to time, for an event that does not count time. */
static void reconcile_event_count(struct reconciliation *result, uint64_t counted_ns)
{
	const struct unsampled_time_input *input = result->input;
	const struct sampled_totals *totals = &input->totals;

	if (is_continuous(input) && input->is_kernel_denied) {
		uint64_t kernel_ns = MIN(input->measured.target.system_ns, counted_ns);

		add_time(result, RECORDING_STAT_UNSAMPLED_KERNEL_NS, kernel_ns,
			 get_measurement_tolerance(&input->measured));
		counted_ns -= kernel_ns;
	}
	/* Only BPF skips a software event, whose periods do not add up in frequency mode. */
	if (!totals->sample_count ||
	    (!is_continuous(input) && (!input->uses_bpf || input->attr->freq)))
		return;

	uint64_t unsampled_count = saturating_sub(totals->event_count, totals->period_sum);
	uint64_t mean_period = totals->period_sum / totals->sample_count;

	divide_counted_time(result, scale_time(counted_ns, unsampled_count, totals->event_count),
			    scale_time(counted_ns, mean_period, totals->event_count));
}

/* Divides `uncounted_ns`, during which no event was attached to the target, by cause. */
static void divide_uncounted_time(struct reconciliation *result, uint64_t uncounted_ns)
{
	const struct unsampled_time_input *input = result->input;
	uint64_t tolerance_ns = get_measurement_tolerance(&input->measured);

	if (input->measured.has_protected_process) {
		add_time(result, RECORDING_STAT_UNSAMPLED_DETACHED_NS, uncounted_ns, tolerance_ns);
		return;
	}
	/* This is mostly kernel time, in exits and context switches, which some events ignore. */
	uint64_t kernel_ns = MIN(uncounted_ns,
				 saturating_sub(input->measured.target.system_ns,
						result->stats[RECORDING_STAT_UNSAMPLED_KERNEL_NS]));

	if (is_continuous(input) && input->is_kernel_denied)
		add_time(result, RECORDING_STAT_UNSAMPLED_KERNEL_NS, kernel_ns, tolerance_ns);
	else if (is_continuous(input) && !input->attr->exclude_kernel)
		kernel_ns = 0;
	add_time(result, RECORDING_STAT_UNSAMPLED_OTHER_NS, uncounted_ns - kernel_ns, tolerance_ns);
}

static void reconcile_unfiltered_event(struct reconciliation *result)
{
	const struct unsampled_time_input *input = result->input;
	const struct measured_time *measured = &input->measured;
	const struct sampled_totals *totals = &input->totals;
	/* Only a clock samples idle CPUs. */
	uint64_t scheduled_ns =
		measured->target.total_ns + (is_clock(input) ? measured->idle_ns : 0);
	/* A clock event's count is exact, whereas a cgroup event's running time is not. */
	uint64_t counted_ns = is_clock(input)
				      ? totals->event_count
				      : saturating_sub(totals->running_ns, measured->idle_ns);
	/* The event also runs during steal time, but it misses no orphan. */
	uint64_t max_steal_ns = scheduled_ns ? measured->host_steal_ns + PROCFS_TICK_NS : 0;
	uint64_t cpu_ns = MAX(scheduled_ns, saturating_sub(counted_ns, max_steal_ns));

	if (is_clock(input))
		cpu_ns = MAX(cpu_ns, totals->period_sum);
	counted_ns = MIN(counted_ns, cpu_ns);
	result->stats[RECORDING_STAT_CPU_NS] = cpu_ns;

	if (!is_clock(input)) {
		reconcile_event_count(result, counted_ns);
	} else {
		counted_ns = MAX(counted_ns, totals->period_sum);
		if (!is_mode_excluded_by_user(input))
			divide_counted_time(result, counted_ns - totals->period_sum,
					    input->attr->sample_period);
	}
	divide_uncounted_time(result, cpu_ns - counted_ns);
}

uint64_t unsampled_time_compute(const struct unsampled_time_input *input,
				uint64_t stats[static RECORDING_STAT_COUNT])
{
	struct reconciliation result = { .input = input, .stats = stats };

	if (input->is_filtered)
		reconcile_filtered_event(&result);
	else
		reconcile_unfiltered_event(&result);
	return result.unsampled_ns;
}
