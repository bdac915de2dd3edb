/* Runs in the sampling interrupt, and copies the stack if the interrupted task is a target. */
#include "bpf/stack_copy.bpf.h"

/* Returns the id of the event that sonde opened, which is the parent of an inherited event. */
static __always_inline __u64 read_event_id(struct bpf_perf_event_data_kern *context)
{
	struct perf_event *event = BPF_CORE_READ(context, event);
	struct perf_event *parent = BPF_CORE_READ(event, parent);

	return parent ? BPF_CORE_READ(parent, id) : BPF_CORE_READ(event, id);
}

int copy_live_stack(struct sample_context *context);

/* If the result is 1, the kernel writes a sample to the event's perf ring, which wakes sonde. */
SEC("perf_event") int copy_live_stack(struct sample_context *context)
{
	if (!is_selected_by_id(&config.filter, bpf_get_current_task_btf()))
		return 0;

	struct sample_origin origin = {
		.ip = context->registers[PT_REGS_PC_INDEX],
		.period = context->period,
		.event_id = config.include_event_id ? read_event_id((void *)context) : 0,
		/* The address does not tell the mode: AMD's IBS reports another instruction's. */
		.is_in_kernel = !pt_regs_is_user_mode(context->registers),
	};

	return submit_sample(context, origin);
}
