/* Splits string views into words and parses numbers in them. */
#include "base/string_view.h"

#include <stdckdint.h>

struct string_view string_view_remove_first_word(struct string_view *view)
{
	struct string_view word = { view->start, view->start };

	while (word.end < view->end && !char_is_blank(*word.end))
		word.end++;
	*view = string_view_trim((struct string_view){ word.end, view->end });
	return word;
}

struct string_view string_view_remove_last_word(struct string_view *view)
{
	struct string_view word = { view->end, view->end };

	while (word.start > view->start && !char_is_blank(word.start[-1]))
		word.start--;
	*view = string_view_trim((struct string_view){ view->start, word.start });
	return word;
}

/* Returns the value of a lowercase hexadecimal digit, or 16 for any other character. */
static unsigned parse_digit(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	return character >= 'a' && character <= 'f' ? character - 'a' + 10 : 16;
}

bool string_view_parse_u64(struct string_view view, unsigned base, uint64_t *ret)
{
	uint64_t value = 0;

	if (!string_view_get_length(view))
		return false;
	for (const char *position = view.start; position < view.end; position++) {
		unsigned digit = parse_digit(*position);

		if (digit >= base || ckd_mul(&value, value, base) || ckd_add(&value, value, digit))
			return false;
	}
	*ret = value;
	return true;
}

bool string_view_parse_decimal(struct string_view view, struct decimal *ret)
{
	const char *point = memchr(view.start, '.', string_view_get_length(view)) ?: view.end;
	const char *fraction = point < view.end ? point + 1 : view.end;
	uint32_t digit_weight = NS_PER_S;
	uint32_t billionths = 0;

	for (const char *position = fraction; position < view.end; position++) {
		if (parse_digit(*position) > 9)
			return false;
		digit_weight /= 10;
		billionths += digit_weight * parse_digit(*position);
	}
	if (!string_view_parse_u64((struct string_view){ view.start, point }, 10,
				   &ret->integer_part))
		return false;
	ret->billionths = billionths;
	return true;
}
