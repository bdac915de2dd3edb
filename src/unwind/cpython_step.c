/*
 * Steps over the trampolines of CPython's perf support. The interpreter calls itself through one
 * trampoline for each Python function. A trampoline has no unwind tables, may keep no frame
 * pointer, and occupies an aligned pair of stack words, of which the upper one returns into the
 * interpreter.
 */
#include "unwind/state.h"

static bool is_cpython_mapping(const struct mapping *mapping)
{
	return mapping && mapping->dso && mapping->dso->is_python;
}

static bool may_be_trampoline(const struct unwind_state *state, const struct frame *frame)
{
	if (frame->kind == LOCATION_RETURN)
		return is_cpython_mapping(frame[-1].mapping);
	/* A leaf may not have saved its return address yet, unless the call pushed it. */
	return state->arch->link_register == NO_REGISTER;
}

bool unwind_step_over_cpython_trampoline(struct unwind_state *state, struct frame *frame)
{
	struct frame *caller = frame + 1;
	uint64_t word_size = state->arch->word_size;

	if (!may_be_trampoline(state, frame) || !frame->sp)
		return false;
	caller->sp = ALIGN_UP(frame->sp + 1, 2 * word_size);
	caller->fp = frame->fp;
	if (!unwind_read_stack_word(state, caller->sp - word_size, &caller->pc) ||
	    !is_cpython_mapping(address_space_find(state->address_space, caller->pc)))
		return false;

	bool has_frame_record = frame->fp == frame->sp;
	return !has_frame_record || unwind_read_stack_word(state, frame->fp, &caller->fp);
}
