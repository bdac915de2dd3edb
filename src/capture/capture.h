/*
 * Owns all perf events, ring buffers and BPF objects of a recording. Only the draining thread may
 * modify a capture. The processing thread reads the attrs and reports to `stack_size_feedback`.
 */
#pragma once

#include <poll.h>

#include "capture/cpu_monitor.h"
#include "capture/off_cpu_sampler.h"
#include "capture/sampler.h"
#include "capture/stack_size_feedback.h"
#include "capture/time_reconciler.h"

struct capture {
	struct scope scope;
	/* The CPUs that have ring buffers: those that are online or can come online. */
	int_vec ring_cpus;
	/* Has CPUs only if the capture has per-CPU events. */
	struct cpu_monitor cpu_monitor;
	/* nullptr if the capture does not use BPF, in which case `bpf_error` may give the reason.
	 */
	struct target_filter *target_filter;
	struct error *bpf_error;
	/* A sample's event index is the index of its sampler. */
	struct sampler *samplers;
	size_t sampler_count;
	struct stack_size_feedback *stack_size_feedback;
	/* Generates mmap, comm, fork and exit records, in rings that samples cannot overflow. */
	struct event_source side_band;
	/* Generates context switch records and deferred callchains, if either is requested. */
	struct event_source switch_and_callchain_event;
	bool records_off_cpu;
	/* nullptr unless BPF samples the waits. `off_cpu_error` may then give the reason. */
	struct off_cpu_sampler *off_cpu_sampler;
	struct error *off_cpu_error;
	/* For each attach pass, a bound on the ids of the events that it opened. */
	u64_vec max_event_id_by_attach_pass;

	uint64_t side_band_lost_count;
	/* The owner sets this to the start time of the recording before the first drain. */
	uint64_t last_drain_ns;
	struct time_reconciler time_reconciler;
};

struct capture_options {
	/* Must outlive the capture. */
	const struct target *target;
	/* The child that waits to exec, if `target` is not attached. */
	pid_t command_pid;
	/* An empty list selects cycles, or cpu-clock where cycles are unavailable. */
	const event_spec_vec *events;
	struct sampling_config sampling;
};

typedef VEC(struct pollfd) pollfd_vec;

/* Opens the events for the target's current threads. An error leaves `capture` zeroed. */
[[nodiscard]] struct error *capture_open(struct capture *capture,
					 const struct capture_options *options);

/* Returns whether the capture has events that each thread must inherit or be given. */
bool capture_has_per_thread_events(const struct capture *capture);

/* Opens the events for the threads `tids` too, as one more attach pass. */
[[nodiscard]] struct error *capture_add_threads(struct capture *capture, int_vec tids);

/* Accepts a zeroed capture. */
void capture_close(struct capture *capture);

/* Returns the attr that describes the perf records of batch entries with `event_index`. */
const struct event_attr *capture_get_attr(const struct capture *capture, uint16_t event_index);

/* Returns whether the stacks of blocked threads must be polled, because no sampler copies them. */
static inline bool capture_polls_blocked_stacks(const struct capture *capture)
{
	return capture->records_off_cpu && !capture->off_cpu_sampler;
}

/*
 * Appends the descriptors that become readable when a drain is due. The side-band rings come last,
 * and the result is the index of the first of them in `poll_fds`.
 */
size_t capture_add_poll_fds(const struct capture *capture, pollfd_vec *poll_fds);

/* Moves the records of all ring buffers to `batch`. `drop_policy` applies only to samples. */
void capture_drain(struct capture *capture, struct batch *batch, enum drop_policy drop_policy);

void capture_set_enabled(struct capture *capture, bool is_enabled);

/*
 * Adds to `batch` the CPU time since the previous call, and the part of that time that no sample
 * represents. Call this after a drain.
 */
void capture_update_unsampled_time(struct capture *capture, struct batch *batch);

/* Stops sampling, and fills `batch` with the remaining records and the final statistics. */
void capture_finish(struct capture *capture, struct batch *batch);
