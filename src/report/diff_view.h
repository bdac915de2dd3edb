/* Prints a comparison of runs as text or JSON: significant changes first, then the largest. */
#pragma once

#include <stdio.h>

#include "analysis/run_set.h"

void diff_print(FILE *out, const struct run_set *run_set, const struct diff *diff, size_t limit);
void diff_print_json(FILE *out, const struct run_set *run_set, const struct diff *diff,
		     size_t limit);
