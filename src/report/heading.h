/* The lines that precede a report. */
#pragma once

#include <stdio.h>

#include "analysis/stack_weights.h"

/* Prints one line with the sample count, the event and the profiled command. */
void heading_print_event(FILE *out, const struct profile *profile,
			 const struct stack_weights *weights);
/* Prints the ledger's summary for the samples of `weights`. */
void heading_print_quality_summary(FILE *out, const struct profile *profile,
				   const struct stack_weights *weights);
