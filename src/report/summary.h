/* Prints the summary at the end of `sonde record`. */
#pragma once

#include <stdio.h>

#include "analysis/stack_weights.h"

/* The samples of a recording so far. A zeroed summary is empty. */
struct summary {
	VEC(struct stack_weights) weights_by_event;
};

/* Adds the current batch of samples of `profile`. */
void summary_add_samples(struct summary *summary, const struct profile *profile);
void summary_free(struct summary *summary);

/*
 * Prints the sample count of the recording at `path`, and the quality summary and the top functions
 * of each event. Every location on a sampled stack must be symbolized.
 */
void summary_print(FILE *out, const struct summary *summary, const struct profile *profile,
		   const char *path, uint64_t file_size_bytes);
