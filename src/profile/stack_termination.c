/* Converts stack termination reasons to and from strings. */
#include "profile/stack_termination.h"

#include <string.h>

#include "base/memory.h"

static const struct {
	const char *key, *label;
} termination_names[STACK_TERMINATION_COUNT] = {
	[STACK_TERMINATION_ROOT] = { .key = "complete", .label = "complete" },
	[STACK_TERMINATION_UNVERIFIED] = { .key = "unverified", .label = "unverified" },
	[STACK_TERMINATION_COPY_TOO_SMALL] = { .key = "copy too small", .label = "copy too small" },
	[STACK_TERMINATION_PAGE_UNREADABLE] = { .key = "page absent", .label = "page absent" },
	[STACK_TERMINATION_NO_RULE] = { .key = "no unwind rule", .label = "no unwind rule" },
	[STACK_TERMINATION_BAD_FRAME] = { .key = "bad frame", .label = "bad frame" },
	[STACK_TERMINATION_BINARY_MISSING] = { .key = "binary missing", .label = "binary missing" },
	[STACK_TERMINATION_DEPTH_LIMIT] = { .key = "depth limit", .label = "depth limit" },
	[STACK_TERMINATION_DEFERRED_MISSING] = { .key = "deferred chain missing",
						 .label = "deferred chain missing" },
	[STACK_TERMINATION_NO_USER_STACK] = { .key = "no user stack", .label = "no user stack" },
	[STACK_TERMINATION_MAPPINGS_LOST] = { .key = "mappings lost", .label = "mappings lost" },
	[STACK_TERMINATION_WAIT_NOT_SEEN] = { .key = "wait not seen", .label = "wait not seen" },
	[STACK_TERMINATION_OVERLOAD] = { .key = "overload", .label = "overload" },
};

const char *stack_termination_get_key(enum stack_termination termination)
{
	return termination_names[termination].key;
}

const char *stack_termination_get_label(enum stack_termination termination)
{
	return termination_names[termination].label;
}

char *stack_termination_format_frame_name(enum stack_termination termination)
{
	return xasprintf("[truncated: %s]", stack_termination_get_key(termination));
}

enum stack_termination stack_termination_parse_key(const char *key, size_t length)
{
	for (size_t termination = 0; termination < STACK_TERMINATION_COUNT; termination++) {
		const char *candidate = termination_names[termination].key;
		bool is_equal = strlen(candidate) == length && memcmp(candidate, key, length) == 0;

		if (is_equal && termination != STACK_TERMINATION_ROOT)
			return termination;
	}
	return STACK_TERMINATION_UNVERIFIED;
}
