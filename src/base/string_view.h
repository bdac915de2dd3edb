/* A borrowed slice of a string. It is not NUL-terminated. */
#pragma once

#include <string.h>

#include "base/util.h"

struct string_view {
	const char *start, *end;
};

static inline struct string_view string_view_from_string(const char *text)
{
	return (struct string_view){ text, text + strlen(text) };
}

static inline size_t string_view_get_length(struct string_view view)
{
	return view.end - view.start;
}

static inline bool char_is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r';
}

static inline struct string_view string_view_trim(struct string_view view)
{
	while (view.start < view.end && char_is_blank(*view.start))
		view.start++;
	while (view.start < view.end && char_is_blank(view.end[-1]))
		view.end--;
	return view;
}

/* Removes `prefix` from `view` if it is present, and returns whether it was. */
static inline bool string_view_remove_prefix(struct string_view *view, const char *prefix)
{
	size_t length = strlen(prefix);

	if (string_view_get_length(*view) < length || memcmp(view->start, prefix, length) != 0)
		return false;
	view->start += length;
	return true;
}

static inline bool string_view_remove_suffix(struct string_view *view, const char *suffix)
{
	size_t length = strlen(suffix);

	if (string_view_get_length(*view) < length ||
	    memcmp(view->end - length, suffix, length) != 0)
		return false;
	view->end -= length;
	return true;
}

static inline bool string_view_equals(struct string_view view, const char *text)
{
	return string_view_remove_prefix(&view, text) && !string_view_get_length(view);
}

/* Remove and return the first or last word of `view`, which must be trimmed and stays trimmed. */
struct string_view string_view_remove_first_word(struct string_view *view);
struct string_view string_view_remove_last_word(struct string_view *view);

/*
 * Parses all of `view` in `base` 10 or 16. Returns false, with `*ret` unchanged, if it is not a
 * number or overflows.
 */
bool string_view_parse_u64(struct string_view view, unsigned base, uint64_t *ret);

struct decimal {
	uint64_t integer_part;
	uint32_t billionths;
};

/* Parses a number such as "12" or "12.5", with the same result convention. */
bool string_view_parse_decimal(struct string_view view, struct decimal *ret);
