/* Builds frames from the callchains that the kernel collects by following frame pointers. */
#include <assert.h>

#include "unwind/state.h"

static void append_address(struct unwind_state *state, uint64_t pc, enum location_kind kind)
{
	struct frame *frame = &state->frames[state->frame_count];

	frame->pc = pc;
	frame->kind = kind;
	frame->sp = 0;
	frame->fp = 0;
	unwind_append_frame(state, frame);
}

/* Returns whether fp points at the frame record of `frame` while that frame executes. */
static bool has_frame_record(struct unwind_state *state, const struct frame *frame)
{
	const struct arch *arch = state->arch;
	struct unwind_rule rule = unwind_get_rule(state, frame);

	if (rule.kind == UNWIND_RULE_NONE)
		return !frame_is_in_file(frame) || unwind_get_cfi(state, frame);

	/* With a link register, compilers maintain fp without basing the CFA on it. */
	bool may_maintain_fp =
		rule.kind == UNWIND_RULE_FROM_FP ||
		(rule.kind == UNWIND_RULE_FROM_SP && arch->link_register != NO_REGISTER);
	return may_maintain_fp && rule.is_fp_saved &&
	       rule.return_offset - rule.fp_offset == arch->frame_record.return_offset;
}

static bool is_root_frame(struct unwind_state *state, const struct frame *frame)
{
	struct unwind_rule rule = unwind_get_rule(state, frame);

	return rule.kind == UNWIND_RULE_ROOT || rule.kind == UNWIND_RULE_SYNTHETIC_RETURN;
}

enum stack_termination unwind_continue_by_fp_callchain(struct unwind_state *state,
						       const uint64_t *addresses,
						       size_t address_count)
{
	enum stack_termination failure = state->failure;
	uint64_t target_fp = unwind_get_last_frame(state)->fp;
	size_t index = 1;

	if (state->arch->frame_record.is_back_chain || !target_fp)
		return failure;
	/* Recursion repeats addresses, so the position is found by replaying the kernel's steps. */
	for (uint64_t fp = state->frames[0].fp; fp != target_fp; index++)
		if (index >= address_count || !unwind_read_stack_word(state, fp, &fp))
			return failure;

	while (index < address_count && state->frame_count < MAX_FRAME_COUNT &&
	       has_frame_record(state, unwind_get_last_frame(state)))
		append_address(state, addresses[index++], LOCATION_RETURN);
	return is_root_frame(state, unwind_get_last_frame(state)) ? STACK_TERMINATION_ROOT
								  : failure;
}

/* The callchain omits the caller of a leaf without a frame record; the link register holds it. */
static void append_caller_of_leaf(struct unwind_state *state,
				  const struct sample_registers *registers)
{
	const struct arch *arch = state->arch;
	uint64_t return_address;

	if (arch->link_register != NO_REGISTER &&
	    sample_registers_get(registers, arch->dwarf_to_perf_register[arch->link_register],
				 &return_address) &&
	    unwind_get_rule(state, &state->frames[0]).is_return_in_link_register)
		append_address(state, unwind_strip_signature(state, return_address),
			       LOCATION_RETURN);
}

void unwind_fp_callchain(const struct unwind_context *context, const uint64_t *addresses,
			 size_t address_count, const struct sample_registers *registers,
			 struct callchain *ret)
{
	struct unwind_state state = {
		.arch = context->arch,
		.address_space = context->address_space,
		.rule_cache = context->rule_cache,
		.frames = ret->frames,
	};

	assert(!context->is_concurrent);
	for (size_t index = 0; index < address_count; index++) {
		append_address(&state, addresses[index], index ? LOCATION_RETURN : LOCATION_EXACT);
		if (!index && registers)
			append_caller_of_leaf(&state, registers);
	}
	ret->frame_count = state.frame_count;
	/*
	 * Even a callchain that reaches the root omits the callers of code without frame records.
	 */
	ret->termination = STACK_TERMINATION_UNVERIFIED;
}
