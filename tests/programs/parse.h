/* Parses the numeric input of the test programs. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns the decimal number `text`. Exits with status 2 unless 0 <= text < LONG_MAX. */
static inline long parse_count(const char *text)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (end == text || *end || count < 0 || count == LONG_MAX) {
		fprintf(stderr, "invalid count '%s': expected a nonnegative integer\n", text);
		exit(2);
	}
	return count;
}
