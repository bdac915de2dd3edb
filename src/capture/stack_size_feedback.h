/*
 * The only state that flows back from the processing thread to the capture: how many bytes of stack
 * the unwinder needed. The BPF samplers size their stack copies by it.
 */
#pragma once

#include "bpf/sampler_abi.h"
#include "perf/session_event.h"
#include "unwind/unwind.h"

struct stack_size_feedback;

/* Creates the feedback for the event indexes below `event_count`. */
struct stack_size_feedback *stack_size_feedback_create(size_t event_count);
void stack_size_feedback_destroy(struct stack_size_feedback *feedback);

/*
 * Directs the reports on BPF samples of `event_index` to `hints`, a BPF sampler's array of
 * SAMPLER_HINT_COUNT hints. The array must stay mapped until the last report.
 */
void stack_size_feedback_set_bpf_hints(struct stack_size_feedback *feedback, uint16_t event_index,
				       struct stack_size_hint *hints);

/*
 * Updates the BPF hint for the process of `sample` from `summary`, the result of unwinding it.
 * Ignores a sample that was read remotely.
 */
void stack_size_feedback_report_bpf_sample(struct stack_size_feedback *feedback,
					   uint16_t event_index, const struct bpf_sample *sample,
					   const struct unwind_summary *summary);
