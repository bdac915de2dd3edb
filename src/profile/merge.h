/* Merges profiles from different times, hosts and builds. */
#pragma once

#include "profile/profile.h"

/*
 * Adds `source` to `destination`, which is new or has been filled by this function alone. The
 * timestamps of `destination` are on the real-time clock, the only clock that hosts share. Call
 * profile_sort_samples() after the last merge.
 */
void profile_merge(struct profile *destination, const struct profile *source);
