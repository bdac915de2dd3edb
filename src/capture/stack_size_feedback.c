/* Derives the sizes of future stack copies from the results of unwinding. */
#include "capture/stack_size_feedback.h"

#include <assert.h>

#include "base/memory.h"
#include "capture/bpf_sample.h"

struct stack_size_feedback {
	size_t event_count;
	/* Shared with the BPF programs; nullptr for an event whose stacks the kernel copies. */
	struct stack_size_hint *hints_by_event[];
};

struct stack_size_feedback *stack_size_feedback_create(size_t event_count)
{
	struct stack_size_feedback *feedback =
		xcalloc(1, sizeof(*feedback) + event_count * sizeof(struct stack_size_hint *));

	feedback->event_count = event_count;
	return feedback;
}

void stack_size_feedback_destroy(struct stack_size_feedback *feedback)
{
	free(feedback);
}

void stack_size_feedback_set_bpf_hints(struct stack_size_feedback *feedback, uint16_t event_index,
				       struct stack_size_hint *hints)
{
	assert(event_index < feedback->event_count);
	feedback->hints_by_event[event_index] = hints;
}

void stack_size_feedback_report_bpf_sample(struct stack_size_feedback *feedback,
					   uint16_t event_index, const struct bpf_sample *sample,
					   const struct unwind_summary *summary)
{
	if (sample->flags & BPF_SAMPLE_REMOTE_READ)
		return;
	assert(event_index < feedback->event_count);
	bpf_sample_update_stack_size_hint(feedback->hints_by_event[event_index], sample, summary);
}
