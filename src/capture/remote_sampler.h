/*
 * Samples blocked threads without BPF, by reading their registers and stacks from user space.
 * session/polled_waits.h explains why the polls are a Poisson process.
 */
#pragma once

#include "base/map.h"
#include "capture/batch.h"

/* A zeroed struct has no threads. */
struct remote_sampler {
	/* The threads whose current wait, if any, has had fewer than two polls. By tid. */
	struct map threads;
	/* Polls that are due before this time are skipped, which limits their CPU time. */
	uint64_t min_deadline_ns;
};

void remote_sampler_free(struct remote_sampler *sampler);

/* Returns a random time from one poll to the next. */
uint64_t remote_sampler_draw_interval_ns(void);

/* Schedules the thread of `event` for polling if that is a context switch, in any order. */
void remote_sampler_observe_event(struct remote_sampler *sampler,
				  const struct session_event *event);

/*
 * Runs the poll that was due at `deadline_ns`. For each scheduled thread that may be read, it
 * appends a BPF sample of `event_index` to `batch`, which has a stack unless the thread is
 * runnable.
 */
void remote_sampler_poll(struct remote_sampler *sampler, uint64_t deadline_ns, uint16_t event_index,
			 struct batch *batch);
