/* Samples one event. Its stacks come from the BPF sampler or from the kernel's perf records. */
#pragma once

#include "capture/bpf_sampler.h"
#include "capture/event_source.h"
#include "event/parse.h"
#include "profile/profile.h"

enum call_graph_mode {
	/* Copies stacks with the BPF sampler if it loads, and else with PERF_SAMPLE_STACK_USER. */
	CALL_GRAPH_AUTO,
	/* perf's name for the same behavior. */
	CALL_GRAPH_DWARF,
	CALL_GRAPH_FP,
	CALL_GRAPH_FP_DEFER,
	CALL_GRAPH_NONE,
};

static inline bool call_graph_mode_copies_stacks(enum call_graph_mode mode)
{
	return mode == CALL_GRAPH_AUTO || mode == CALL_GRAPH_DWARF;
}

struct sampling_config {
	/* The nominal frequency, which is randomized slightly. */
	uint64_t frequency_hz;
	/* An exact period, or 0 to use `frequency_hz`. */
	uint64_t period;
	enum call_graph_mode call_graph;
	bool no_bpf;
	bool off_cpu;
	bool start_paused;
	/* The bytes in each CPU's ring, or 0 to derive the size from the locked memory limit. */
	uint64_t ring_size;
};

struct sampler {
	char *name;
	struct perf_event_attr attr;
	/* Kernel mode is excluded for lack of permission, and not at the user's request. */
	bool is_kernel_denied;
	/* nullptr if the samples are perf records. */
	struct bpf_sampler *bpf_sampler;
	/* The reason why the BPF sampler did not load, or nullptr if it loaded or was not tried. */
	struct error *bpf_load_error;
	struct event_source source;

	bool is_paused;
	/* The lost samples that have been added to the statistics of batches. */
	uint64_t reported_lost_count;
};

/* What the samplers of a recording share. */
struct sampler_environment {
	const struct sampling_config *sampling;
	const struct scope *scope;
	/* The CPUs that get a ring buffer: those that are online or can come online. */
	const int_vec *ring_cpus;
	/* nullptr if BPF is not to be used. */
	const struct target_filter *filter;
};

/*
 * Initializes `sampler` by probing which event, period and stack source the kernel accepts. A
 * `spec` of nullptr selects the default event. An error leaves `sampler` zeroed.
 */
[[nodiscard]] struct error *sampler_configure(struct sampler *sampler,
					      const struct event_spec *spec,
					      const struct sampler_environment *environment);

/* Maps a ring of at most `ring_size` bytes for each of `cpus`, with the errors of ring_set_open().
 */
[[nodiscard]] struct error *sampler_map_rings(struct sampler *sampler, const int_vec *cpus,
					      size_t ring_size);

/* Prepares sampler->source for event_source_open(), once the rings are mapped and `filter` runs. */
void sampler_prepare_source(struct sampler *sampler, const struct target_filter *filter,
			    uint16_t event_index);

/* Accepts a zeroed sampler. */
void sampler_close(struct sampler *sampler);

/* Returns the description of the sampled event for a profile. Its name belongs to `sampler`. */
struct profile_event sampler_get_profile_event(const struct sampler *sampler);

/* Moves the pending samples to `batch`, and adds the newly lost ones to its statistics. */
void sampler_drain(struct sampler *sampler, struct batch *batch, enum drop_policy drop_policy);

/* Returns the time between samples on a busy CPU, or 0 if the period is not a time. */
uint64_t sampler_get_interval_ns(const struct perf_event_attr *attr);

void sampler_set_enabled(struct sampler *sampler, bool is_enabled);

/*
 * Returns the total number of drained and lost samples. Call this after a drain. Adds to `batch`
 * the losses that no record reported.
 */
uint64_t sampler_read_sample_count(struct sampler *sampler, struct batch *batch);
