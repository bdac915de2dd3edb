/* String helpers, including the escaping of untrusted text from a profiled program or a file. */
#pragma once

#include <locale.h>
#include <string.h>

#include "base/vec.h"

/* clang rejects a constexpr string with these bytes on targets whose char is unsigned. */
#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A vec that borrows its strings. */
typedef VEC(const char *) string_ref_vec;

/*
 * Returns a copy of `text` that is valid UTF-8 and safe to print on a terminal. Each byte of a
 * control character, a bidirectional override or a malformed sequence becomes \xNN. The caller
 * frees the copy.
 */
char *string_make_printable(const char *text);
bool string_is_printable_ascii(const char *text);

/* Returns the number of terminal columns for `printable`, a result of string_make_printable(). */
size_t string_get_display_width(const char *printable);

/*
 * Returns a reference to the UTF-8 locale. While one is held, the functions above do not reload the
 * C library's UTF-8 tables for each string.
 */
locale_t string_acquire_utf8_locale(void);
void string_release_utf8_locale(locale_t locale);

/* Returns the Levenshtein distance between `source` and `target`. */
size_t string_get_edit_distance(const char *source, const char *target);

/* Appends formatted text to `text`, without a terminating NUL. */
void string_append_format(byte_vec *text, const char *format, ...) PRINTF_LIKE(2);

/* Appends `number` in decimal. This avoids printf(), which would dominate the time of an export. */
void string_append_u64(byte_vec *text, uint64_t number);

static inline void string_append(byte_vec *text, const char *suffix)
{
	vec_append(text, suffix, strlen(suffix));
}

static inline bool string_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool string_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline const char *path_get_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
