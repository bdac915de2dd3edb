/*
 * Escapes the characters of a name that the syntax of folded stacks would misread. An escape has
 * the form \xNN, like those of string_make_printable().
 */
#pragma once

#include "base/string_view.h"

#define FOLDED_ESCAPED_SPACE "\\x20"
#define FOLDED_ESCAPED_NUMBER_SIGN "\\x23"

/*
 * Returns `name` as a printable label without semicolons. `has_suffix` tells whether the caller
 * appends a suffix such as _[k]. The caller frees the result.
 */
char *folded_label_escape(const char *name, bool has_suffix);

/* Decodes the escapes of printable characters in `label`. The caller frees the result. */
char *folded_label_unescape(struct string_view label);
