/* Steps out of code that has no unwind rule, by frame pointer or by s390x's back chain. */
#include "unwind/state.h"

static bool is_plausible_frame_address(const struct unwind_state *state, uint64_t address,
				       uint64_t min_address)
{
	return address - min_address < MAX_FRAME_BYTES && !(address & (state->arch->word_size - 1));
}

static bool step_by_back_chain(struct unwind_state *state, struct frame *frame,
			       enum stack_termination failure)
{
	struct frame *caller = frame + 1;

	if (!unwind_read_stack_word(state, frame->sp, &caller->sp))
		return false;
	if (!is_plausible_frame_address(state, caller->sp, frame->sp + 1))
		return unwind_set_failure(state, failure);
	caller->fp = 0;
	return unwind_read_stack_word(state, caller->sp + state->arch->frame_record.return_offset,
				      &caller->pc);
}

/*
 * A leaf without tables, as in aarch64's vDSO, may have no frame record, so the frame-pointer chain
 * skips its caller. If the link register points outside the leaf's mapping, it holds that caller,
 * because any call from the leaf would have overwritten it.
 */
static bool step_by_link_register(struct unwind_state *state, struct frame *frame)
{
	const struct arch *arch = state->arch;
	struct frame caller = { .kind = LOCATION_RETURN, .fp = frame->fp };
	uint64_t saved_return_address;

	if (arch->link_register == NO_REGISTER || frame->kind != LOCATION_EXACT ||
	    !unwind_recover_register(state, state->frame_count - 1, arch->link_register,
				     &caller.pc) ||
	    !unwind_read_stack_word(state, frame->fp + arch->frame_record.return_offset,
				    &saved_return_address))
		return false;
	caller.pc = unwind_strip_signature(state, caller.pc);
	caller.mapping = address_space_find(state->address_space, caller.pc);
	if (caller.mapping == frame->mapping ||
	    caller.pc == unwind_strip_signature(state, saved_return_address) ||
	    unwind_get_rule(state, &caller).kind == UNWIND_RULE_NONE)
		return false;
	frame[1] = caller;
	return true;
}

bool unwind_step_without_rule(struct unwind_state *state, struct frame *frame)
{
	const struct frame_record_layout *layout = &state->arch->frame_record;
	enum stack_termination failure = frame->kind == LOCATION_INVALID
						 ? STACK_TERMINATION_BAD_FRAME
						 : STACK_TERMINATION_NO_RULE;
	struct frame *caller = frame + 1;

	/* The missing file's code may omit frame pointers, and following fp would skip callers. */
	if (frame_is_in_file(frame) && !unwind_get_cfi(state, frame))
		return unwind_set_failure(state, STACK_TERMINATION_BINARY_MISSING);
	if (layout->is_back_chain)
		return step_by_back_chain(state, frame, failure);
	if (frame->mapping && !frame->mapping->dso &&
	    unwind_step_over_cpython_trampoline(state, frame))
		return true;

	if (!is_plausible_frame_address(state, frame->fp, frame->sp ?: frame[-1].fp + 1))
		return unwind_set_failure(state, failure);
	if (step_by_link_register(state, frame))
		return true;
	caller->sp = layout->caller_sp_offset ? frame->fp + layout->caller_sp_offset : 0;
	return unwind_read_stack_word(state, frame->fp + layout->return_offset, &caller->pc) &&
	       unwind_read_stack_word(state, frame->fp, &caller->fp);
}
