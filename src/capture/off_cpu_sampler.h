/* The user-space side of bpf/off_cpu.bpf.c, which samples waits. */
#pragma once

#include "capture/bpf_sampler.h"
#include "event/int_vec.h"

struct off_cpu_sampler_options {
	/* Only `ring_size` and `filter` are used. */
	struct bpf_sampler_options bpf;
	uint64_t period_ns;
	/* Only waits that start on these CPUs are sampled. An empty list selects all. */
	const int_vec *cpus;
	/* The event index of the batch entries. */
	uint16_t event_index;
};

struct off_cpu_sampler;

/* Loads and attaches the programs, paused. Fails if the kernel lacks one of their attach points. */
[[nodiscard]] struct error *off_cpu_sampler_create(const struct off_cpu_sampler_options *options,
						   struct off_cpu_sampler **ret);
/* Accepts nullptr. */
void off_cpu_sampler_destroy(struct off_cpu_sampler *sampler);

/* Returns the hints that the programs read, like bpf_sampler_get_hints(). */
struct stack_size_hint *off_cpu_sampler_get_hints(const struct off_cpu_sampler *sampler);

/* Returns a descriptor that becomes readable when a drain is due. `sampler` owns it. */
int off_cpu_sampler_get_poll_fd(const struct off_cpu_sampler *sampler);

/*
 * Enabling starts a wait for each thread that is off the CPU. Pausing ends all waits, and the next
 * drain has their samples.
 */
void off_cpu_sampler_set_enabled(struct off_cpu_sampler *sampler, bool is_enabled);

/*
 * Moves the sampled waits to `batch`, and counts the lost samples. Waits in progress are included
 * a few times a second, and always if `batch` ends an interval.
 */
void off_cpu_sampler_drain(struct off_cpu_sampler *sampler, struct batch *batch,
			   enum drop_policy drop_policy);
