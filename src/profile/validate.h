/* Checks the invariants that reports and exporters assume of a loaded profile. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/*
 * Returns an error that names the first id or enum value of `profile` that is out of range, or the
 * first location without a source frame. Every reader guarantees these invariants itself, so only
 * tests and fuzz targets pay for this pass over all tables.
 */
[[nodiscard]] struct error *profile_validate(const struct profile *profile);
