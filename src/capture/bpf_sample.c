/* Converts a struct bpf_sample to a session event, and computes the BPF sampler's hints. */
#include "capture/bpf_sample.h"

static_assert(SAMPLER_PAGE_SIZE == 1 << COPY_PAGE_SHIFT &&
		      SAMPLER_MAX_SEGMENT_COUNT == MAX_STACK_COPIES,
	      "the unwinder reads the BPF sampler's segments without converting them");

/* Unwinding a thread's root frame may read this many bytes above the frame's stack pointer. */
constexpr uint64_t ROOT_FRAME_MARGIN_BYTES = 256;

/* A remote read provides only sp and pc. In perf's register order, sp comes first. */
static void decode_remote_registers(struct decoder *decoder, const struct bpf_sample *record,
				    struct sample *sample)
{
	const struct arch *arch = arch_get_host();
	uint64_t mask =
		BIT(arch->dwarf_to_perf_register[arch->sp_register]) | BIT(arch->perf_pc_register);

	decoder->registers[0] = record->registers[PT_REGS_SP_INDEX];
	decoder->registers[1] = record->registers[PT_REGS_PC_INDEX];
	sample->registers = (struct sample_registers){ decoder->registers, mask };
	sample->valid_fields |= SAMPLE_REGISTERS;
}

static void decode_registers(struct decoder *decoder, const struct bpf_sample *record,
			     struct sample *sample)
{
	for (size_t i = 0; i < ARRAY_SIZE(PT_REGS_INDEXES); i++)
		decoder->registers[i] = record->registers[PT_REGS_INDEXES[i]];
	sample->registers = (struct sample_registers){ decoder->registers, PT_REGS_PERF_MASK };
	sample->valid_fields |= SAMPLE_REGISTERS;
	if (pt_regs_is_32_bit(record->registers))
		sample->valid_fields |= SAMPLE_32_BIT;
}

static void decode_stack_copies(const struct bpf_sample *record, struct sample *sample)
{
	const uint8_t *bytes = (const uint8_t *)(sample->callchain + sample->kernel_frame_count);

	sample->stack_copy_count = record->segment_count;
	for (size_t i = 0; i < record->segment_count; i++) {
		const struct bpf_stack_segment *segment = &record->segments[i];
		const uint64_t *bitmap = (const uint64_t *)segment->unreadable_page_bitmap;

		sample->stack_copies[i] = (struct stack_copy){
			.address = segment->address,
			.size = segment->size,
			.bytes = bytes,
			.unreadable_page_bitmap = record->unreadable_page_count ? bitmap : nullptr,
		};
		bytes += segment->size;
	}
	sample->valid_fields |= SAMPLE_STACK;
	if (record->flags & BPF_SAMPLE_TRUNCATED)
		sample->valid_fields |= SAMPLE_STACK_TRUNCATED;
	if (record->flags & BPF_SAMPLE_STACK_DROPPED)
		sample->valid_fields |= SAMPLE_STACK_DROPPED;
}

static void decode_user_state(struct decoder *decoder, const struct bpf_sample *record,
			      struct sample *sample)
{
	if (record->flags & BPF_SAMPLE_REMOTE_READ)
		decode_remote_registers(decoder, record, sample);
	else
		decode_registers(decoder, record, sample);
	decode_stack_copies(record, sample);
}

void bpf_sample_decode(struct decoder *decoder, const struct bpf_sample *record,
		       uint16_t event_index)
{
	struct session_event event;
	struct sample *sample = &event.sample;

	event.type = SESSION_EVENT_SAMPLE;
	event.timestamp_ns = record->timestamp_ns;
	event.pid = record->pid;
	event.tid = record->tid;
	sample->ip = record->ip;
	sample->period = record->period;
	sample->callchain = (const uint64_t *)(record + 1);
	sample->cpu = record->cpu;
	sample->valid_fields = SAMPLE_CALLCHAIN;
	sample->kernel_frame_count = record->kernel_frame_count;
	sample->user_frame_count = 0;
	sample->event_index = event_index;
	sample->cpu_mode = record->flags & BPF_SAMPLE_IN_KERNEL ? CPU_MODE_KERNEL : CPU_MODE_USER;
	if (record->kernel_frame_count == SAMPLER_MAX_KERNEL_FRAME_COUNT)
		sample->valid_fields |= SAMPLE_CALLCHAIN_FULL;
	if (record->flags & BPF_SAMPLE_REMOTE_READ)
		sample->valid_fields |= SAMPLE_REMOTE_READ;
	if (record->flags & BPF_SAMPLE_PREEMPTED)
		sample->valid_fields |= SAMPLE_PREEMPTED;
	if (record->flags & BPF_SAMPLE_WAIT_CONTINUED)
		sample->valid_fields |= SAMPLE_WAIT_CONTINUED;
	if (record->event_id) {
		sample->event_id = record->event_id;
		sample->valid_fields |= SAMPLE_EVENT_ID;
	}
	if (record->segment_count)
		decode_user_state(decoder, record, sample);
	else
		sample->valid_fields |= SAMPLE_NO_USER_MODE;
	decoder->sink.handle(decoder->sink.context, &event);
}

void bpf_sample_update_stack_size_hint(struct stack_size_hint *hints,
				       const struct bpf_sample *record,
				       const struct unwind_summary *summary)
{
	bool depends_on_hint =
		record->flags & (BPF_SAMPLE_TOP_GUESSED | BPF_SAMPLE_TOP_FROM_THREAD_POINTER);

	if (!depends_on_hint || (record->flags & BPF_SAMPLE_STACK_DROPPED) || !summary->frame_count)
		return;

	const struct bpf_stack_segment *segment = &record->segments[record->segment_count - 1];
	uint64_t required_size = summary->outermost_sp - segment->address + ROOT_FRAME_MARGIN_BYTES;
	struct stack_size_hint *shared_hint = &hints[record->exec_id % SAMPLER_HINT_COUNT];
	struct stack_size_hint hint = *shared_hint;

	if (hint.exec_id != record->exec_id)
		hint = (struct stack_size_hint){ .exec_id = record->exec_id };
	if (record->flags & BPF_SAMPLE_TOP_GUESSED) {
		uint64_t copy_size = summary->termination == STACK_TERMINATION_COPY_TOO_SMALL
					     ? 4 * segment->size
					     : 2 * required_size + SAMPLER_PAGE_SIZE;

		hint.copy_size = MAX(hint.copy_size, MIN(copy_size, SAMPLER_MAX_STACK_SIZE));
	} else if (summary->termination == STACK_TERMINATION_PAGE_UNREADABLE) {
		hint.tls_size = 0;
		hint.tls_size_varies = true;
	} else if (summary->termination == STACK_TERMINATION_ROOT &&
		   required_size < segment->size && !hint.tls_size && !hint.tls_size_varies) {
		hint.tls_size = segment->size - required_size;
	}
	*shared_hint = hint;
}
