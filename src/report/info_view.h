/* Prints the header and the quality counts of a profile, summed over all its events. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void info_print(FILE *out, const struct profile *profile);
void info_print_json(FILE *out, const struct profile *profile);
