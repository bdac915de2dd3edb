/* Adds the samples of a wait to the profile. */
#pragma once

#include "session/state.h"

/* Returns the waiting time that one sample represents. */
static inline uint64_t wait_get_period_ns(const struct session *session)
{
	return session->profile->events.items[EVENT_INDEX_ON_CPU].period;
}

/* Returns the number of samples of `wait` that are in no row and earlier than `limit_ns`. */
uint64_t wait_count_samples(const struct session *session, const struct wait *wait,
			    uint64_t limit_ns);

/* Adds those samples as one row, which is marked as not seen if the stack of `wait` is unknown. */
void wait_emit_samples(struct session *session, struct thread *thread, struct wait *wait,
		       uint64_t limit_ns);
