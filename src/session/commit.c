/* Dispatches each event to the module that handles its type. */
#include "session/commit.h"

#include "session/off_cpu.h"
#include "session/process_sample.h"

/* The kernel ends throttling at the next tick. A longer gap means that the thread did not run. */
constexpr uint64_t MAX_THROTTLE_NS = 10 * NS_PER_MS;

static void handle_unthrottle(struct session *session, const struct session_event *event)
{
	uint64_t start_ns = map_get(&session->throttle_start_by_stream, event->throttled_stream_id);

	if (start_ns)
		session->profile->stats[RECORDING_STAT_THROTTLED_NS] +=
			MIN(saturating_sub(event->timestamp_ns, start_ns), MAX_THROTTLE_NS);
	map_remove(&session->throttle_start_by_stream, event->throttled_stream_id);
}

struct unwind_summary session_commit_event(struct session *session,
					   const struct session_event *event,
					   const struct unwind_result *result)
{
	session->timestamp_ns = event->timestamp_ns;
	if (off_cpu_is_wait_sample(session, event))
		return off_cpu_process_sample(session, event, result);
	if (session->options.records_off_cpu)
		off_cpu_process_event(session, event);

	switch (event->type) {
	case SESSION_EVENT_SAMPLE:
		return session_process_sample(session, event, result);
	case SESSION_EVENT_DEFERRED_CALLCHAIN:
		session_process_deferred_callchain(session, event);
		break;
	case SESSION_EVENT_THROTTLE:
		/* A map cannot store the value 0. */
		map_put(&session->throttle_start_by_stream, event->throttled_stream_id,
			MAX(event->timestamp_ns, 1));
		break;
	case SESSION_EVENT_UNTHROTTLE:
		handle_unthrottle(session, event);
		break;
	default:
		task_table_process_event(&session->tasks, event);
	}
	return (struct unwind_summary){};
}
