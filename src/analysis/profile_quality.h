/* The counts behind the ledger, which says how far a profile can be trusted. See docs/ledger.md. */
#pragma once

#include "analysis/stack_weights.h"

/* Why a frame has no symbol. A stripped function has none either, but is not a failure. */
enum symbolization_failure {
	SYMBOLIZATION_FAILURE_INVALID,
	SYMBOLIZATION_FAILURE_UNMAPPED,
	SYMBOLIZATION_FAILURE_NO_FUNCTION,
	SYMBOLIZATION_FAILURE_BINARY_MISSING,
	SYMBOLIZATION_FAILURE_BINARY_CHANGED,
	SYMBOLIZATION_FAILURE_NO_KERNEL_SYMBOLS,
	SYMBOLIZATION_FAILURE_NO_JIT_SYMBOLS,
	SYMBOLIZATION_FAILURE_AMBIGUOUS_JIT_SYMBOL,
	SYMBOLIZATION_FAILURE_COUNT,
};

struct profile_quality {
	const struct profile *profile;
	uint64_t stored_count, lost_count;
	/* The stored and lost samples of all events, because losses are not recorded by event. */
	uint64_t total_sample_count;
	uint64_t sample_count_by_termination[STACK_TERMINATION_COUNT];
	/* The frames of all samples, without inlined calls. */
	uint64_t frame_count;
	uint64_t failed_frame_count[SYMBOLIZATION_FAILURE_COUNT];
	uint64_t failed_leaf_count[SYMBOLIZATION_FAILURE_COUNT];
};

/* Computes the counts. Every location on a stack of `weights` must be symbolized. */
struct profile_quality profile_quality_compute(const struct profile *profile,
					       const struct stack_weights *weights);

/* Returns the key in the JSON object `frame_faults`. Scripts depend on it: never change one. */
const char *symbolization_failure_get_key(enum symbolization_failure failure);

/* Returns the display text, which may be reworded. */
const char *symbolization_failure_get_label(enum symbolization_failure failure);

enum quality_level {
	QUALITY_LEVEL_CLEAN,
	QUALITY_LEVEL_MINOR_LOSS,
	QUALITY_LEVEL_MISLEADING,
	QUALITY_LEVEL_NO_SAMPLES,
};

/* Returns the severity that quality_summary_format() describes. Never branch on the text. */
enum quality_level profile_quality_get_level(const struct profile_quality *quality);

/*
 * Returns the summary as newline-terminated lines, of which a clean profile has one. The caller
 * frees it.
 */
char *quality_summary_format(const struct profile_quality *quality);
