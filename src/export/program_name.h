/* Separates the program from the arguments in the command line of a profile. */
#pragma once

#include "profile/profile.h"

/*
 * Returns the HEADER_COMMAND of `profile` without any command-line argument. Text after the first
 * word is kept only if it is also an image's path or a thread's name. The caller frees the result.
 */
char *program_name_extract(const struct profile *profile);
