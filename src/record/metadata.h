/* Describes a recording in its profile. */
#pragma once

#include "capture/capture.h"

/*
 * Sets the header strings of `profile` (machine, target and stack source), and adds the events of
 * `capture`. `command` describes the target unless `target` is attached.
 */
void metadata_add_to_profile(struct profile *profile, const struct capture *capture,
			     const struct target *target, char **command);
