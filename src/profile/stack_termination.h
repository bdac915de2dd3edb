/* The reasons why unwinding a stack stops. */
#pragma once

#include <stddef.h>

/*
 * Every value but ROOT and UNVERIFIED means that the stack is truncated.
 * The values are part of the .sonde file format: never change or reuse one.
 */
enum stack_termination {
	/* The outermost frame is proven to be the thread's entry point. */
	STACK_TERMINATION_ROOT = 0,
	/* The kernel or another tool produced the callchain, or none was requested. */
	STACK_TERMINATION_UNVERIFIED = 1,
	STACK_TERMINATION_COPY_TOO_SMALL = 2,
	/* A page of the stack was not resident. */
	STACK_TERMINATION_PAGE_UNREADABLE = 3,
	/* The frame has neither unwind tables nor a frame pointer chain. */
	STACK_TERMINATION_NO_RULE = 4,
	/* A return address is invalid, and no frame pointer chain leads past it. */
	STACK_TERMINATION_BAD_FRAME = 5,
	/* The binary is missing or has changed, so its unwind tables are unavailable. */
	STACK_TERMINATION_BINARY_MISSING = 6,
	STACK_TERMINATION_DEPTH_LIMIT = 7,
	STACK_TERMINATION_DEFERRED_MISSING = 8,
	/* The kernel supplied no user frames. */
	STACK_TERMINATION_NO_USER_STACK = 9,
	STACK_TERMINATION_MAPPINGS_LOST = 10,
	/* The stack of an off-CPU interval could not be read. */
	STACK_TERMINATION_WAIT_NOT_SEEN = 11,
	/* The stack copy was reduced to limit the target's overhead or sonde's backlog. */
	STACK_TERMINATION_OVERLOAD = 12,
	STACK_TERMINATION_COUNT,
};

/*
 * Returns "complete", "unverified", or the truncation reason, such as "copy too small". The result
 * is a JSON key, and is written to and parsed from folded stacks and `script` output: never change
 * one.
 */
const char *stack_termination_get_key(enum stack_termination termination);

/* Returns the display text, which may be reworded. */
const char *stack_termination_get_label(enum stack_termination termination);

/*
 * Inverts stack_termination_get_key(). Returns STACK_TERMINATION_UNVERIFIED if the `length` bytes
 * at `key` are not a truncation reason.
 */
enum stack_termination stack_termination_parse_key(const char *key, size_t length);

/* Returns "[truncated: KEY]", the name of a truncated stack's root frame. The caller frees it. */
char *stack_termination_format_frame_name(enum stack_termination termination);

static inline bool stack_termination_is_truncated(enum stack_termination termination)
{
	return termination != STACK_TERMINATION_ROOT && termination != STACK_TERMINATION_UNVERIFIED;
}
