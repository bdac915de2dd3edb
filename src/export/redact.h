/* Removes from a profile the text that must not reach an output that is meant to be shared. */
#pragma once

#include "profile/profile.h"

/*
 * Removes the run-time kernel addresses from all names in `profile`, and the arguments from its
 * command line unless `with_arguments` is set. Locations keep their addresses, so an exporter must
 * obtain addresses from export_get_address().
 */
void redact_profile(struct profile *profile, bool with_arguments);
