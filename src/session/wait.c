/* Converts a wait to rows of evenly spaced samples. */
#include "session/wait.h"

#include "session/process_sample.h"

uint64_t wait_count_samples(const struct session *session, const struct wait *wait,
			    uint64_t limit_ns)
{
	uint64_t duration_ns = saturating_sub(MIN(wait->end_ns, limit_ns), wait->next_sample_ns);

	return duration_ns ? (duration_ns - 1) / wait_get_period_ns(session) + 1 : 0;
}

void wait_emit_samples(struct session *session, struct thread *thread, struct wait *wait,
		       uint64_t limit_ns)
{
	uint64_t sample_count = wait_count_samples(session, wait, limit_ns);

	if (!sample_count)
		return;

	struct sample_row row = {
		.timestamp_ns = wait->next_sample_ns,
		.weight = sample_count * wait_get_period_ns(session),
		.stack = wait->stack == NO_ID ? STACK_TERMINATION_WAIT_NOT_SEEN : wait->stack,
		.thread = session_intern_thread(session, thread),
		.cpu = NO_ID,
		.event = wait->event_index,
	};

	profile_add_aggregated_sample(session->profile, &row, sample_count);
	wait->next_sample_ns += row.weight;
}
