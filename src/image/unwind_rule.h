/* The compact, 8-byte form of one row of an unwind table. */
#pragma once

#include <stdint.h>

enum unwind_rule_kind {
	/* The canonical frame address (CFA) is sp + cfa_offset. */
	UNWIND_RULE_FROM_SP = 1,
	/* The CFA is fp + cfa_offset. */
	UNWIND_RULE_FROM_FP,
	/* The row has no compact form, so the unwinder evaluates cfi_get_row(). */
	UNWIND_RULE_FULL_CFI,
	/* The frame has no caller. */
	UNWIND_RULE_ROOT,
	/* No call returns here: the creator of a fiber, such as makecontext, pushed the address. */
	UNWIND_RULE_SYNTHETIC_RETURN,
	/* The kernel saved all general-purpose registers at the CFA, which is sp + cfa_offset. */
	UNWIND_RULE_SIGRETURN,
	/* No unwind table covers the address. */
	UNWIND_RULE_NONE,
};

struct unwind_rule {
	int64_t cfa_offset : 26;
	/* The offsets from the CFA of the saved return address and frame pointer. */
	int64_t return_offset : 16;
	int64_t fp_offset : 16;
	uint64_t kind : 3; /* enum unwind_rule_kind */
	/* If this is set, the return address is not on the stack. */
	uint64_t is_return_in_link_register : 1;
	/* If this is clear, the frame pointer has the same value in the caller. */
	uint64_t is_fp_saved : 1;
	/* The caller was interrupted, so its pc is exact and is not a return address. */
	uint64_t is_signal_frame : 1;
};
