/* The unwinder's main loop, and the steps that need only an 8-byte rule. */
#include "unwind/state.h"

constexpr unsigned MAX_RECOVERY_STEPS = 4 * MAX_FRAME_COUNT;

static bool compute_cfa(struct unwind_state *state, struct frame *frame, struct unwind_rule rule)
{
	if (unlikely(state->is_remote_read) && rule.kind == UNWIND_RULE_FROM_FP && !frame->fp)
		unwind_scan_for_fp(state, frame);

	uint64_t base = rule.kind == UNWIND_RULE_FROM_SP ? frame->sp : frame->fp;
	if (likely(base))
		frame->cfa = base + rule.cfa_offset;
	else if (rule.kind == UNWIND_RULE_FROM_SP && rule.is_fp_saved && frame->fp)
		frame->cfa = frame->fp - rule.fp_offset; /* fp points at the saved fp. */
	else
		return unwind_set_failure(state, STACK_TERMINATION_NO_RULE);
	return true;
}

static bool step_by_offsets(struct unwind_state *state, struct frame *frame,
			    struct unwind_rule rule)
{
	struct frame *caller = frame + 1;

	if (!compute_cfa(state, frame, rule))
		return false;
	if (unlikely(rule.is_return_in_link_register)) {
		/* A frame that has made a call has overwritten the link register. */
		if (frame->kind != LOCATION_EXACT)
			return unwind_set_failure(state, STACK_TERMINATION_NO_RULE);
		if (!unwind_recover_register(state, state->frame_count - 1,
					     state->arch->link_register, &caller->pc))
			return false;
	} else if (!unwind_read_stack_word(state, frame->cfa + rule.return_offset, &caller->pc)) {
		return false;
	}

	uint64_t fp_slot = frame->cfa + rule.fp_offset;
	caller->sp = frame->cfa + state->arch->cfa_to_sp_offset;
	caller->fp = frame->fp;
	/* A slot below sp is not in the copy, but the epilogue has already restored fp from it. */
	if (rule.is_fp_saved && !unwind_read_stack_word(state, fp_slot, &caller->fp) &&
	    fp_slot >= frame->sp)
		caller->fp = 0;
	return true;
}

static bool step_by_signal_frame(struct unwind_state *state, struct frame *frame,
				 struct unwind_rule rule)
{
	struct frame *caller = frame + 1;

	if (!frame->sp)
		return unwind_set_failure(state, STACK_TERMINATION_NO_RULE);
	frame->cfa = frame->sp + rule.cfa_offset;
	return unwind_read_stack_word(state, frame->cfa + rule.return_offset, &caller->pc) &&
	       unwind_read_signal_register(state, frame, state->arch->sp_register, &caller->sp) &&
	       unwind_read_signal_register(state, frame, state->arch->fp_register, &caller->fp);
}

static bool is_plausible_caller_sp(const struct frame *frame, struct unwind_rule rule)
{
	const struct frame *caller = frame + 1;

	if (likely(caller->sp > frame->sp) || !caller->sp)
		return true;
	/* Only a frame that has made no call can be empty. */
	if (frame->kind == LOCATION_EXACT && caller->sp == frame->sp)
		return true;
	/* Signal handlers and code with DWARF expressions may have switched stacks. */
	return rule.kind == UNWIND_RULE_FULL_CFI || rule.is_signal_frame;
}

static enum stack_termination unwind_frames(struct unwind_state *state)
{
	while (state->frame_count < MAX_FRAME_COUNT) {
		struct frame *frame = unwind_get_last_frame(state);
		struct frame *caller = frame + 1;
		struct unwind_rule rule = unwind_get_rule(state, frame);
		bool has_caller;

		if (likely(rule.kind == UNWIND_RULE_FROM_SP || rule.kind == UNWIND_RULE_FROM_FP)) {
			has_caller = step_by_offsets(state, frame, rule);
		} else if (rule.kind == UNWIND_RULE_FULL_CFI) {
			has_caller = unwind_step_by_dwarf(state, frame);
		} else if (rule.kind == UNWIND_RULE_SIGRETURN) {
			has_caller = step_by_signal_frame(state, frame, rule);
		} else if (rule.kind == UNWIND_RULE_NONE) {
			has_caller = unwind_step_without_rule(state, frame);
		} else {
			if (rule.kind == UNWIND_RULE_SYNTHETIC_RETURN)
				frame->kind = LOCATION_EXACT;
			return STACK_TERMINATION_ROOT;
		}
		if (!has_caller)
			return state->failure;
		if (!is_plausible_caller_sp(frame, rule))
			return STACK_TERMINATION_BAD_FRAME;
		if (!(caller->pc & BIT(63)))
			caller->pc = unwind_strip_signature(state, caller->pc);
		caller->kind = rule.is_signal_frame ? LOCATION_EXACT : LOCATION_RETURN;
		unwind_append_frame(state, caller);
	}
	return STACK_TERMINATION_DEPTH_LIMIT;
}

/*
 * Marks the frames of signal trampolines as exact. No call precedes a trampoline's address,
 * although its rule is looked up like that of a return address.
 */
static void mark_signal_trampolines(struct unwind_state *state)
{
	for (size_t index = 1; index + 1 < state->frame_count; index++) {
		struct frame *frame = &state->frames[index];

		if (frame[1].kind == LOCATION_EXACT && frame->kind == LOCATION_RETURN &&
		    unwind_get_rule(state, frame).is_signal_frame)
			frame->kind = LOCATION_EXACT;
	}
}

/* Appends the leaf frame. Returns false if `sample` lacks pc or sp. */
static bool append_leaf_frame(struct unwind_state *state, const struct sample *sample)
{
	const struct arch *arch = state->arch;
	struct frame *leaf = state->frames;

	*leaf = (struct frame){ .kind = LOCATION_EXACT };
	if (!arch->elf_machine ||
	    !sample_registers_get(state->registers, arch->perf_pc_register, &leaf->pc) ||
	    !sample_registers_get(state->registers, arch->dwarf_to_perf_register[arch->sp_register],
				  &leaf->sp) ||
	    !leaf->sp)
		return false;
	sample_registers_get(state->registers, arch->dwarf_to_perf_register[arch->fp_register],
			     &leaf->fp);

	state->stack_copy_count = MIN(sample->stack_copy_count, MAX_STACK_COPIES);
	for (size_t index = 0; index < state->stack_copy_count; index++) {
		state->stack_copies[index] = sample->stack_copies[index];
		if (!state->stack_copies[index].address)
			state->stack_copies[index].address = leaf->sp;
	}
	unwind_append_frame(state, leaf);
	return true;
}

/*
 * Returns whether the leaf is a thread that has just returned from clone, with the result 0. It
 * runs on a new, empty stack, but the rule for its pc describes the stack of its parent.
 */
static bool is_new_thread(struct unwind_state *state)
{
	const struct arch *arch = state->arch;
	uint64_t result;

	if (!sample_registers_get(state->registers,
				  arch->dwarf_to_perf_register[arch->syscall_result_register],
				  &result) ||
	    result)
		return false;

	const struct cfi *cfi = unwind_get_cfi(state, state->frames);
	return cfi && cfi_is_after_clone(cfi, frame_get_image_offset(state->frames));
}

/*
 * Returns whether the leaf is in a system call that is the last instruction of a root function, as
 * the exit of clone() is. Its pc is then beyond the function's unwind table.
 */
static bool is_at_end_of_root(struct unwind_state *state, const struct sample *sample)
{
	if (sample->cpu_mode != CPU_MODE_KERNEL || !state->frame_count)
		return false;

	struct frame system_call = state->frames[0];
	system_call.pc--;
	return unwind_get_rule(state, &system_call).kind == UNWIND_RULE_ROOT;
}

bool unwind_stack(const struct unwind_context *context, const struct sample *sample,
		  struct callchain *ret)
{
	struct unwind_state state = {
		.arch = context->arch,
		.address_space = context->address_space,
		.rule_cache = context->rule_cache,
		.registers = &sample->registers,
		.is_copy_truncated = sample->valid_fields & SAMPLE_STACK_TRUNCATED,
		.needs_byte_swap = context->arch->is_big_endian != HOST_IS_BIG_ENDIAN,
		.is_remote_read = sample->valid_fields & SAMPLE_REMOTE_READ,
		.is_concurrent = context->is_concurrent,
		.frames = ret->frames,
		.remaining_recovery_steps = MAX_RECOVERY_STEPS,
	};
	enum stack_termination termination = STACK_TERMINATION_NO_USER_STACK;

	if (append_leaf_frame(&state, sample))
		termination =
			is_new_thread(&state) ? STACK_TERMINATION_ROOT : unwind_frames(&state);
	if (termination != STACK_TERMINATION_ROOT && is_at_end_of_root(&state, sample)) {
		state.frame_count = 1;
		termination = STACK_TERMINATION_ROOT;
	}
	if (termination == STACK_TERMINATION_COPY_TOO_SMALL ||
	    termination == STACK_TERMINATION_PAGE_UNREADABLE)
		termination = unwind_continue_by_fp_callchain(
			&state, sample->callchain + sample->kernel_frame_count,
			sample->user_frame_count);
	/* The frame pointer of an invalid frame need not point into the stack at all. */
	if (termination == STACK_TERMINATION_PAGE_UNREADABLE &&
	    unwind_get_last_frame(&state)->kind == LOCATION_INVALID)
		termination = STACK_TERMINATION_BAD_FRAME;
	if (termination == STACK_TERMINATION_COPY_TOO_SMALL &&
	    (sample->valid_fields & SAMPLE_STACK_DROPPED))
		termination = STACK_TERMINATION_OVERLOAD;
	if (state.used_stack_scan && termination == STACK_TERMINATION_ROOT)
		termination = STACK_TERMINATION_UNVERIFIED;
	mark_signal_trampolines(&state);
	ret->frame_count = state.frame_count;
	ret->termination = termination;
	return !state.needs_unloaded_dso;
}
