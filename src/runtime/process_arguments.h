/* Searches the arguments and environment of a running process with extended fnmatch() patterns. */
#pragma once

#include <stdint.h>

bool process_has_argument(uint32_t pid, const char *pattern);
bool process_has_argument_or_variable(uint32_t pid, const char *pattern);
