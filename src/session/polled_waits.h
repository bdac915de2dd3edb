/*
 * Reconstructs waits without BPF. Context switch records give the duration of every wait, but only
 * a wait that a poll hits has a stack.
 *
 * The polls are a Poisson process of rate R. A wait of duration D is missed with the probability
 * exp(-RD), and hit exactly once with the probability RD exp(-RD). The waits with exactly one hit
 * are therefore an unbiased sample of the missed time. A missed wait gets the stack of the latest
 * such wait of its thread. Only waits of a similar duration are considered, which lowers the
 * variance and makes the result independent of how long a poll takes.
 */
#pragma once

#include "session/state.h"

/* `seed` determines the phase of the thread's samples. */
void polled_waits_init(const struct session *session, struct polled_waits *polled, uint64_t seed);

/* Starts the wait of the switch-out record `event`. */
void polled_waits_start_wait(struct thread *thread, const struct session_event *event);

/* Ends the current wait of `thread`, if it has one. */
void polled_waits_end_wait(struct session *session, struct thread *thread, uint64_t end_ns);

/* Applies `event`, a SAMPLE_REMOTE_READ sample. Its stack is absent if the thread was runnable. */
void polled_waits_add_poll(struct session *session, struct thread *thread,
			   const struct session_event *event);

/*
 * Emits the missed waits whose class has a stack by now. Of the others, those that ended by
 * `max_end_ns` are emitted as not seen.
 */
void polled_waits_emit_missed(struct session *session, struct thread *thread, uint64_t max_end_ns);

/* Discards the stacks that missed waits would get. */
void polled_waits_clear_stacks(struct polled_waits *polled);
