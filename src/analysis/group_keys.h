/* The keys by which the rows of a report are grouped and sorted. */
#pragma once

#include "analysis/display_symbols.h"
#include "analysis/stack_weights.h"

/* The keys are in the order of their columns. */
enum group_key {
	/* These are attributes of a sample. */
	GROUP_KEY_EVENT,
	GROUP_KEY_PROGRAM,
	GROUP_KEY_COMM,
	GROUP_KEY_PID,
	GROUP_KEY_TID,
	GROUP_KEY_CPU,
	/* These are attributes of a function, so they never split a row. */
	GROUP_KEY_START,
	GROUP_KEY_SOURCE,
	/* These are attributes of a frame. */
	GROUP_KEY_ADDRESS,
	GROUP_KEY_FILE,
	GROUP_KEY_LINE,
	GROUP_KEY_IMAGE,
	GROUP_KEY_SYMBOL,
	GROUP_KEY_COUNT,
	/* This is only a sort key. */
	GROUP_KEY_WEIGHT = GROUP_KEY_COUNT,
};

/* Sets of keys are masks of BIT(key). */
constexpr uint64_t SAMPLE_KEY_MASK = BIT(GROUP_KEY_START) - 1;
constexpr uint64_t FRAME_KEY_MASK = BIT(GROUP_KEY_COUNT) - BIT(GROUP_KEY_ADDRESS);
constexpr uint64_t FUNCTION_KEY_MASK = BIT(GROUP_KEY_IMAGE) | BIT(GROUP_KEY_SYMBOL);
constexpr uint64_t SOURCE_KEY_MASK =
	BIT(GROUP_KEY_SOURCE) | BIT(GROUP_KEY_FILE) | BIT(GROUP_KEY_LINE);

/* One frame of one sample, which represents all frames with equal values for the selected keys. */
struct group_member {
	uint32_t thread, cpu;
	/* For a sample without frames, `location` is NO_ID and `frame` is nullptr. */
	uint32_t location;
	const struct source_frame *frame;
};

struct group_source {
	const struct profile *profile;
	const struct stack_weights *weights;
	const struct display_symbol_table *symbols;
	/* The result of programs_find_by_thread(). Only GROUP_KEY_PROGRAM needs it. */
	const uint32_t *program_by_thread;
};

/* Returns `member` with its location and frame set to the innermost frame of `stack`. */
static inline struct group_member group_member_get_leaf(const struct profile *profile,
							struct group_member member, uint32_t stack)
{
	member.location = profile->nodes.items[stack].location;
	member.frame = stack_is_root(stack)
			       ? nullptr
			       : profile_symbols_get_frames(profile->symbols, member.location,
							    &(size_t){});
	return member;
}

static inline uint32_t group_member_get_symbol(const struct group_source *source,
					       const struct group_member *member)
{
	return member->frame ? source->symbols->symbol_by_function.items[member->frame->function]
			     : SYMBOL_NO_FRAMES;
}

/* A string, a number, or both for a file and a line. */
struct group_key_value {
	/* This is nullptr if the value has no text. */
	const char *text;
	uint64_t number;
	bool has_number;
	/* Two values of one key are equal if their identities are. */
	uint64_t identity;
};

struct group_key_value group_key_get_value(const struct group_source *source,
					   const struct group_member *member, enum group_key key);

/* Returns the column title and JSON key of `key`, such as "symbol". */
const char *group_key_get_name(enum group_key key);

/* Returns the unescaped value of `key`, or "?" if it is unknown. The caller frees it. */
char *group_key_format_label(const struct group_source *source, const struct group_member *member,
			     enum group_key key, bool full_paths);
