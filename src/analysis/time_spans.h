/* Parses the time ranges of the --time option. */
#pragma once

#include "base/number_set.h"
#include "profile/profile.h"

/*
 * Adds the ranges in `text`, which may be nullptr, to `set`. docs/report.md describes the syntax.
 * The resulting ranges are sorted and disjoint.
 */
[[nodiscard]] struct error *time_spans_parse(number_set *set, const char *text,
					     const struct profile *profile);
