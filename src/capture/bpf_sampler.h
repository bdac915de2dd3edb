/* The user-space side of the BPF sampler: loads the program and drains its ring buffers. */
#pragma once

#include "base/error.h"
#include "bpf/sampler_abi.h"
#include "capture/target_filter.h"

struct bpf_sampler_options {
	/* One more than the highest CPU number. */
	size_t ring_count;
	/* The data size of each ring in bytes; a power of two. */
	size_t ring_size;
	/* Each sample carries the id of its perf event. */
	bool include_event_id;
	/* Selects the tasks to sample; nullptr if the perf event selects them. */
	const struct target_filter *filter;
	/* A BPF object that includes stack_copy.bpf.h, or nullptr for sampler.bpf.o. */
	const void *object_bytes;
	size_t object_size;
	/* A program of the object that is not to be loaded, or nullptr. */
	const char *skipped_program_name;
};

struct bpf_sampler;

/* Loads the program. Fails if the kernel rejects it, with the errno_value of bpf(2). */
[[nodiscard]] struct error *bpf_sampler_load(const struct bpf_sampler_options *options,
					     struct bpf_sampler **ret);
/* Accepts nullptr. */
void bpf_sampler_destroy(struct bpf_sampler *sampler);

/* Returns the descriptor for PERF_EVENT_IOC_SET_BPF, which `sampler` owns. */
int bpf_sampler_get_program_fd(const struct bpf_sampler *sampler);

/* Returns the loaded object, which `sampler` owns. */
const struct bpf_object *bpf_sampler_get_object(const struct bpf_sampler *sampler);

size_t bpf_sampler_get_ring_size(const struct bpf_sampler *sampler);

/* Returns the SAMPLER_HINT_COUNT hints that the program reads, which `sampler` owns. */
struct stack_size_hint *bpf_sampler_get_hints(const struct bpf_sampler *sampler);

/* Moves the samples of all rings to `batch`, as entries of `event_index`. */
void bpf_sampler_drain(struct bpf_sampler *sampler, uint16_t event_index, struct batch *batch,
		       enum drop_policy drop_policy);

/* Returns the total number of samples that were drained, including those that were then dropped. */
uint64_t bpf_sampler_get_drained_count(const struct bpf_sampler *sampler);

/* Returns the total number of samples that were lost because a ring was full. */
uint64_t bpf_sampler_get_lost_count(const struct bpf_sampler *sampler);
