/* Applies events to the waits of threads, and emits the waits that are in progress. */
#include "session/off_cpu.h"

#include "session/polled_waits.h"
#include "session/process_sample.h"
#include "session/wait.h"

/* Samples whose stack is unknown for this long are emitted as not seen. */
constexpr uint64_t STACK_TIMEOUT_NS = 2 * NS_PER_S;

/* Returns the thread of `event` with its off-CPU state, or nullptr if it cannot wait. */
static struct thread *find_waiting_thread(struct session *session,
					  const struct session_event *event)
{
	/* Thread 0 is an idle CPU, and a thread in the last stage of its exit has no id. */
	if (!event->tid || event->tid == NO_ID)
		return nullptr;

	struct thread *thread =
		task_table_find_or_create_thread(&session->tasks, event->pid, event->tid);
	if (!thread->off_cpu) {
		thread->off_cpu = xmalloc(sizeof(*thread->off_cpu));
		thread->off_cpu->wait = (struct wait){ .stack = NO_ID };
		polled_waits_init(session, &thread->off_cpu->polled,
				  event->timestamp_ns ^ event->tid);
	}
	return thread;
}

/* Makes the samples of `event`, a wait from the BPF program, the current wait of `thread`. */
static struct unwind_summary add_sampled_wait(struct session *session, struct thread *thread,
					      const struct session_event *event,
					      const struct unwind_result *result)
{
	const struct sample *sample = &event->sample;
	struct wait *wait = &thread->off_cpu->wait;
	struct unwind_summary summary = {};

	wait_emit_samples(session, thread, wait, UINT64_MAX);
	if (!(sample->valid_fields & SAMPLE_WAIT_CONTINUED))
		wait->stack = session_intern_stack(session, thread, sample, result, &summary);
	else if (wait->end_ns != event->timestamp_ns)
		wait->stack = NO_ID; /* The record with the stack was lost. */
	wait->next_sample_ns = event->timestamp_ns;
	wait->end_ns = event->timestamp_ns + sample->period * wait_get_period_ns(session);
	wait->event_index = sample->valid_fields & SAMPLE_PREEMPTED ? EVENT_INDEX_RUNNABLE
								    : EVENT_INDEX_BLOCKED;
	/* A record that arrives after the thread's exit is the last one. */
	if (thread->exit_timestamp_ns)
		wait_emit_samples(session, thread, wait, UINT64_MAX);
	return summary;
}

struct unwind_summary off_cpu_process_sample(struct session *session,
					     const struct session_event *event,
					     const struct unwind_result *result)
{
	struct thread *thread = find_waiting_thread(session, event);

	if (thread && !(event->sample.valid_fields & SAMPLE_REMOTE_READ))
		return add_sampled_wait(session, thread, event, result);
	if (thread)
		polled_waits_add_poll(session, thread, event);
	return (struct unwind_summary){};
}

/* Emits all samples of `thread` before `end_ns`, and ends its wait. `thread` may be nullptr. */
static void finish_thread(struct session *session, struct thread *thread, uint64_t end_ns)
{
	if (!thread || !thread->off_cpu)
		return;
	polled_waits_end_wait(session, thread, end_ns);
	wait_emit_samples(session, thread, &thread->off_cpu->wait, end_ns);
	polled_waits_emit_missed(session, thread, UINT64_MAX);
	polled_waits_clear_stacks(&thread->off_cpu->polled);
	thread->last_stack = NO_ID;
}

static void flush_thread(struct session *session, struct thread *thread, uint64_t end_ns,
			 uint64_t timeout_ns)
{
	if (!thread || !thread->off_cpu)
		return;

	struct wait *wait = &thread->off_cpu->wait;
	uint64_t expired_until_ns = saturating_sub(end_ns, timeout_ns);
	bool awaits_stack = wait->stack == NO_ID && wait->event_index == EVENT_INDEX_BLOCKED;

	wait_emit_samples(session, thread, wait, awaits_stack ? expired_until_ns : end_ns);
	polled_waits_emit_missed(session, thread, expired_until_ns);
}

static void handle_switch(struct session *session, const struct session_event *event)
{
	struct thread *thread = find_waiting_thread(session, event);

	if (!thread)
		return;
	if (event->type == SESSION_EVENT_SWITCH_IN)
		polled_waits_end_wait(session, thread, event->timestamp_ns);
	else if (!thread->exit_timestamp_ns)
		polled_waits_start_wait(thread, event);
}

void off_cpu_process_event(struct session *session, const struct session_event *event)
{
	const struct map *threads = &session->tasks.threads;

	switch (event->type) {
	case SESSION_EVENT_SWITCH_IN:
	case SESSION_EVENT_SWITCH_OUT:
		handle_switch(session, event);
		break;
	case SESSION_EVENT_SWITCH_RESET:
		map_foreach(entry, threads)
			finish_thread(session, map_entry_get_pointer(entry), event->timestamp_ns);
		break;
	case SESSION_EVENT_EXIT:
		finish_thread(session, map_get_pointer(threads, event->tid), event->timestamp_ns);
		break;
	case SESSION_EVENT_COMM:
		/* The earlier samples belong to the previous name, or to the previous program. */
		if (event->comm.is_exec)
			finish_thread(session, map_get_pointer(threads, event->tid),
				      event->timestamp_ns);
		else
			flush_thread(session, map_get_pointer(threads, event->tid),
				     event->timestamp_ns, STACK_TIMEOUT_NS);
		break;
	default:
		break;
	}
}

void off_cpu_flush(struct session *session, uint64_t end_ns, bool ends_file)
{
	map_foreach(entry, &session->tasks.threads)
		flush_thread(session, map_entry_get_pointer(entry), end_ns,
			     ends_file ? 0 : STACK_TIMEOUT_NS);
}
