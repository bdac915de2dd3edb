/*
 * Accounts for off-CPU time on the scale of the timer event: each period that a thread spends
 * blocked or runnable becomes one sample. The waits come from the BPF program, which has already
 * sampled them, or from polled_waits.h.
 */
#pragma once

#include "session/round.h"
#include "session/state.h"

/* Returns whether `event` is a wait from the BPF program, or the result of a poll. */
static inline bool off_cpu_is_wait_sample(const struct session *session,
					  const struct session_event *event)
{
	return session->options.records_off_cpu && event->type == SESSION_EVENT_SAMPLE &&
	       event->sample.event_index == EVENT_INDEX_BLOCKED;
}

/* Applies an event for which off_cpu_is_wait_sample() holds, like session_process_sample(). */
struct unwind_summary off_cpu_process_sample(struct session *session,
					     const struct session_event *event,
					     const struct unwind_result *result);

/* Updates the off-CPU state for any other event, before the task table sees it. */
void off_cpu_process_event(struct session *session, const struct session_event *event);

/*
 * Emits the samples before `end_ns`. Unless `ends_file` is set, recent samples whose stack may
 * still become known are held back.
 */
void off_cpu_flush(struct session *session, uint64_t end_ns, bool ends_file);
