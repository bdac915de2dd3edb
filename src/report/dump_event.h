/* Prints the decoded fields of a perf record for `sonde dump`. */
#pragma once

#include <stdio.h>

#include "perf/session_event.h"

void dump_print_event(FILE *out, const struct session_event *event, bool needs_byte_swap);

/* Prints an indented line with `label` and the escaped `text`, or nothing if `text` is nullptr. */
void dump_print_string(FILE *out, const char *label, const char *text);
void dump_print_hex(FILE *out, const void *bytes, size_t size);
