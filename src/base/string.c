/* Escapes, measures, formats and compares strings. */
#include "base/string.h"

#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "base/memory.h"

static bool is_printable(wchar_t character)
{
	bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
	bool changes_layout = (character >= 0x2028 && character <= 0x202e) ||
			      (character >= 0x2066 && character <= 0x2069);
	bool is_invalid_in_xml = character == 0xfffe || character == 0xffff;

	return !is_control && !changes_layout && !is_invalid_in_xml && character <= 0x10ffff;
}

locale_t string_acquire_utf8_locale(void)
{
	return newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
}

void string_release_utf8_locale(locale_t locale)
{
	if (locale)
		freelocale(locale);
}

/* Switches the calling thread to a UTF-8 locale, and returns its previous locale. */
static locale_t enter_utf8_locale(void)
{
	return uselocale(string_acquire_utf8_locale());
}

static void leave_utf8_locale(locale_t previous)
{
	locale_t utf8 = uselocale(previous);

	if (utf8 != previous)
		freelocale(utf8);
}

static char *escape_unprintable(const char *text)
{
	size_t remaining = strlen(text);
	char *copy = xmalloc(4 * remaining + 1), *end = copy;
	locale_t previous = enter_utf8_locale();

	while (remaining) {
		wchar_t character;
		size_t length = mbrtowc(&character, text, remaining, &(mbstate_t){});

		if (length <= remaining && is_printable(character)) {
			end = mempcpy(end, text, length);
		} else {
			length = 1;
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		}
		text += length;
		remaining -= length;
	}
	*end = '\0';
	leave_utf8_locale(previous);
	return copy;
}

bool string_is_printable_ascii(const char *text)
{
	const unsigned char *byte = (const unsigned char *)text;

	while (*byte >= ' ' && *byte <= '~')
		byte++;
	return *byte == '\0';
}

char *string_make_printable(const char *text)
{
	return string_is_printable_ascii(text) ? xstrdup(text) : escape_unprintable(text);
}

size_t string_get_display_width(const char *printable)
{
	size_t length = strlen(printable);

	if (string_is_printable_ascii(printable))
		return length;

	locale_t previous = enter_utf8_locale();
	AUTO_FREE wchar_t *wide_text = xcalloc(length + 1, sizeof(*wide_text));
	int width =
		mbstowcs(wide_text, printable, length) <= length ? wcswidth(wide_text, length) : -1;

	leave_utf8_locale(previous);
	return width < 0 ? length : (size_t)width;
}

void string_append_format(byte_vec *text, const char *format, ...)
{
	AUTO_FREE char *formatted = FORMAT_ARGUMENTS(format);

	vec_append(text, formatted, strlen(formatted));
}

void string_append_u64(byte_vec *text, uint64_t number)
{
	size_t length = 1;

	for (uint64_t remaining = number; remaining >= 10; remaining /= 10)
		length++;
	for (uint8_t *digits = vec_extend(text, length); length--; number /= 10)
		digits[length] = '0' + number % 10;
}

size_t string_get_edit_distance(const char *source, const char *target)
{
	size_t length = strlen(target);
	AUTO_FREE size_t *row = xcalloc(length + 1, sizeof(*row));

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *source; source++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t substitution_cost =
				*source == target[i - 1] ? diagonal : diagonal + 1;

			diagonal = row[i];
			row[i] = MIN(substitution_cost, 1 + MIN(row[i], row[i - 1]));
		}
	}
	return row[length];
}
