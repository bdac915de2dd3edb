/* Combines context switch records with polled stacks, and estimates the stacks of missed waits. */
#include "session/polled_waits.h"

#include "session/process_sample.h"
#include "session/wait.h"

/* Class 0 starts at 2 to the power of this, in nanoseconds, and also has all shorter waits. */
constexpr unsigned MIN_CLASS_EXPONENT = 13;
/* A woken thread that stays off the CPU for longer than this is waiting in a run queue. */
constexpr uint64_t MAX_WAKEUP_LATENCY_NS = 200 * NS_PER_US;

/* Returns WAIT_CLASS_COUNT or more for a wait so long that only a failing poller misses it. */
static size_t get_class_index(uint64_t duration_ns)
{
	if (duration_ns < BIT(MIN_CLASS_EXPONENT))
		return 0;

	unsigned exponent = 63 - __builtin_clzll(duration_ns);
	return 2 * (exponent - MIN_CLASS_EXPONENT) + (duration_ns >> (exponent - 1) & 1);
}

static uint64_t *get_countdown_ns(struct off_cpu_state *state)
{
	return state->wait.event_index == EVENT_INDEX_RUNNABLE
		       ? &state->polled.runnable_countdown_ns
		       : &state->polled.blocked_countdown_ns;
}

void polled_waits_clear_stacks(struct polled_waits *polled)
{
	for (size_t index = 0; index < WAIT_CLASS_COUNT; index++)
		polled->stack_by_class[index] = NO_ID;
}

void polled_waits_init(const struct session *session, struct polled_waits *polled, uint64_t seed)
{
	/* With a random phase, even a thread that waits for less than a period gets its share. */
	uint64_t phase_ns = hash_from_u64(seed) % wait_get_period_ns(session);

	*polled = (struct polled_waits){ .blocked_countdown_ns = phase_ns,
					 .runnable_countdown_ns = phase_ns };
	polled_waits_clear_stacks(polled);
}

void polled_waits_start_wait(struct thread *thread, const struct session_event *event)
{
	struct off_cpu_state *state = thread->off_cpu;

	/*
	 * The stack of a runnable thread cannot be read. Preemption hits a random point of the
	 * thread's work since it last blocked, as does an on-CPU sample from that time.
	 */
	if (!event->is_preempted)
		thread->last_stack = NO_ID;
	state->wait = (struct wait){
		.end_ns = UINT64_MAX,
		.stack = thread->last_stack,
		.event_index = event->is_preempted ? EVENT_INDEX_RUNNABLE : EVENT_INDEX_BLOCKED,
	};
	state->wait.next_sample_ns = event->timestamp_ns + *get_countdown_ns(state);
	state->polled.switch_out_ns = event->timestamp_ns;
	state->polled.poll_count = 0;
	state->polled.woken_poll_ns = 0;
}

void polled_waits_add_poll(struct session *session, struct thread *thread,
			   const struct session_event *event)
{
	struct wait *wait = &thread->off_cpu->wait;
	struct polled_waits *polled = &thread->off_cpu->polled;
	bool has_stack = !(event->sample.valid_fields & SAMPLE_NO_USER_MODE);
	uint64_t poll_start_ns = event->timestamp_ns - event->sample.period;

	if (wait->end_ns != UINT64_MAX || wait->event_index != EVENT_INDEX_BLOCKED ||
	    polled->switch_out_ns > poll_start_ns)
		return;
	polled->poll_count++;
	polled->woken_poll_ns = has_stack ? 0 : event->timestamp_ns;
	if (!has_stack || wait->stack != NO_ID)
		return;

	struct unwind_summary summary;
	wait->stack = session_intern_stack(session, thread, &event->sample, nullptr, &summary);
}

void polled_waits_emit_missed(struct session *session, struct thread *thread, uint64_t max_end_ns)
{
	struct polled_waits *polled = &thread->off_cpu->polled;
	size_t remaining_count = 0;

	vec_foreach(missed, &polled->missed_waits) {
		missed->wait.stack = polled->stack_by_class[missed->class_index];
		if (missed->wait.stack != NO_ID || missed->wait.end_ns <= max_end_ns)
			wait_emit_samples(session, thread, &missed->wait, UINT64_MAX);
		else
			polled->missed_waits.items[remaining_count++] = *missed;
	}
	polled->missed_waits.count = remaining_count;
}

/*
 * A poll that finds a thread in a run queue is a hit without a stack. Ignoring it would give that
 * time to the call sites of other waits. A poll during the wakeup itself is ignored, because the
 * wakeup takes equally long for every call site.
 */
static uint32_t count_hits(const struct polled_waits *polled, uint64_t end_ns)
{
	bool is_during_wakeup =
		polled->woken_poll_ns && end_ns - polled->woken_poll_ns <= MAX_WAKEUP_LATENCY_NS;

	return polled->poll_count - (is_during_wakeup ? 1 : 0);
}

/* Returns false if `wait` was missed and its class has no stack yet. */
static bool resolve_blocked_stack(struct polled_waits *polled, struct wait *wait,
				  size_t class_index)
{
	uint32_t hit_count = count_hits(polled, wait->end_ns);
	uint32_t *class_stack = &polled->stack_by_class[class_index];

	if (!hit_count)
		wait->stack = *class_stack;
	else if (hit_count == 1)
		*class_stack = wait->stack == NO_ID ? STACK_TERMINATION_WAIT_NOT_SEEN : wait->stack;
	return hit_count || wait->stack != NO_ID;
}

void polled_waits_end_wait(struct session *session, struct thread *thread, uint64_t end_ns)
{
	struct wait *wait = &thread->off_cpu->wait;
	struct polled_waits *polled = &thread->off_cpu->polled;

	if (wait->end_ns != UINT64_MAX)
		return;
	wait->end_ns = MAX(end_ns, polled->switch_out_ns);

	size_t class_index = get_class_index(wait->end_ns - polled->switch_out_ns);
	bool is_deferred = wait->event_index == EVENT_INDEX_BLOCKED &&
			   class_index < WAIT_CLASS_COUNT &&
			   !resolve_blocked_stack(polled, wait, class_index);
	uint64_t sample_count = wait_count_samples(session, wait, UINT64_MAX);

	if (is_deferred && sample_count) {
		vec_push(&polled->missed_waits, (struct missed_wait){ *wait, class_index });
		wait->next_sample_ns += sample_count * wait_get_period_ns(session);
	} else {
		wait_emit_samples(session, thread, wait, UINT64_MAX);
	}
	*get_countdown_ns(thread->off_cpu) = wait->next_sample_ns - wait->end_ns;
}
