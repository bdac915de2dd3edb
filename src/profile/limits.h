/*
 * The limits on the shape of a loaded profile. They bound the work that reports and exports do for
 * each table item. docs/inputs-text.md lists them.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* The frames of one stack, including inlined ones. */
constexpr size_t PROFILE_MAX_STACK_DEPTH = BIT(19);
/* The frames of one location. The value is part of the .sonde file format. */
constexpr size_t PROFILE_MAX_INLINE_DEPTH = 1024;
/* The name of a function or a source file. */
constexpr size_t PROFILE_MAX_SYMBOL_LENGTH = 512 * KIB;
/* The name of a thread, an image or an event. */
constexpr size_t PROFILE_MAX_LABEL_LENGTH = 8 * KIB;

constexpr uint64_t PPROF_MAX_MESSAGE_BYTES = 512 * MIB;

/* Returns the size limit of the message in a pprof file of `stored_size` bytes. */
static inline uint64_t pprof_get_max_message_size(uint64_t stored_size)
{
	return MIN(PPROF_MAX_MESSAGE_BYTES, 32 * MIB + 100 * stored_size);
}

/* Returns how many bytes the unpacked message of a file of `stored_size` bytes may occupy. */
static inline uint64_t pprof_get_max_unpacked_size(uint64_t stored_size)
{
	return 256 * MIB + 256 * stored_size;
}

/* Each of these fails if its argument exceeds the limit of that name. */
[[nodiscard]] struct error *profile_check_stack_depth(size_t depth);
[[nodiscard]] struct error *profile_check_inline_depth(size_t depth);
[[nodiscard]] struct error *profile_check_symbol_length(size_t length);
[[nodiscard]] struct error *profile_check_label_length(size_t length);

/* Fails if a name in `profile` is too long, or if too many functions share a long one. */
[[nodiscard]] struct error *profile_check_names(const struct profile *profile);

/* Fails if a stack of `profile` is too deep, or if inlined calls multiply its frames too much. */
[[nodiscard]] struct error *profile_check_stacks(const struct profile *profile);
