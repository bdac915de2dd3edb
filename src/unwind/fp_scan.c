/*
 * Recovers an unknown frame pointer by scanning the stack. A remote read of a blocked thread yields
 * only sp and pc. If a frame's rule needs fp and no callee has saved it, the frame record has to be
 * recognized by its content.
 */
#include "unwind/state.h"

constexpr uint64_t MAX_SCAN_BYTES = 64 * KIB;

static bool is_frame_record(struct unwind_state *state, uint64_t address, uint64_t callee_pc)
{
	struct frame caller = { .kind = LOCATION_RETURN };

	if (!unwind_read_stack_word(state, address + state->arch->frame_record.return_offset,
				    &caller.pc))
		return false;
	caller.mapping =
		address_space_find(state->address_space, frame_get_lookup_address(&caller));

	struct cfi *cfi = unwind_get_cfi(state, &caller);
	if (!cfi || !cfi_is_plausible_call_site(cfi, frame_get_image_offset(&caller),
						callee_pc - caller.pc))
		return false;
	if (unwind_get_rule(state, &caller).kind != UNWIND_RULE_FROM_FP)
		return true;

	/* A stale record of an earlier, deeper call has a saved fp below `address`. */
	uint64_t saved_fp;
	return unwind_read_stack_word(state, address, &saved_fp) &&
	       saved_fp - address - 1 < MAX_FRAME_BYTES;
}

void unwind_scan_for_fp(struct unwind_state *state, struct frame *frame)
{
	for (uint64_t offset = 0; offset < MAX_SCAN_BYTES; offset += state->arch->word_size) {
		uint64_t address = frame->sp + offset;
		uint64_t word;

		if (!unwind_read_stack_word(state, address, &word))
			return;
		if (is_frame_record(state, address, frame->pc)) {
			frame->fp = address;
			state->used_stack_scan = true;
			return;
		}
	}
}
