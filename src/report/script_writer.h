/* Prints samples in the layout of `perf script`. */
#pragma once

#include <stdio.h>

#include "report/script_details.h"
#include "report/script_fields.h"

struct script_options {
	struct script_fields fields;
	uint64_t max_stack;
	bool nanoseconds, header, hide_stacks;
	/* Whether to expand inlined calls in kernel-made callchains too, which perf does not. */
	bool inline_everywhere;
	bool cookies;
};

/* Writes every sample of `profile` to `out`. The caller checks `out` for write errors. */
void script_write(FILE *out, const struct profile *profile, const struct script_details *details,
		  const struct script_options *options);
