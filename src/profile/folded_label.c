/* Converts between names and the labels of folded stacks. */
#include "profile/folded_label.h"

#include "base/string.h"

constexpr size_t ESCAPE_LENGTH = sizeof(FOLDED_ESCAPED_SPACE) - 1;

/* Returns the character that an escape at the start of `text` stands for, or 0 if there is none. */
static char parse_escape(struct string_view text)
{
	uint64_t value;

	if (string_view_get_length(text) < ESCAPE_LENGTH)
		return 0;
	text.end = text.start + ESCAPE_LENGTH;
	if (!string_view_remove_prefix(&text, "\\x") || !string_view_parse_u64(text, 16, &value))
		return 0;
	return value == ' ' || value == '#' || value == '_' || value == '\\' ? (char)value : 0;
}

/* Returns whether the first character of `rest`, which is a suffix of `name`, needs an escape. */
static bool needs_escape(const char *name, struct string_view rest, bool has_suffix)
{
	bool is_first = rest.start == name;
	bool is_last = string_view_get_length(rest) == 1;

	switch (*rest.start) {
	case ' ':
		return is_first || is_last;
	case '_':
		return !has_suffix &&
		       (string_view_equals(rest, "_[k]") || string_view_equals(rest, "_[j]") ||
			string_view_equals(rest, "_[i]"));
	case '\\':
		return parse_escape(rest);
	default:
		return false;
	}
}

char *folded_label_escape(const char *name, bool has_suffix)
{
	AUTO_FREE char *printable = string_make_printable(name);
	struct string_view rest = string_view_from_string(printable);
	byte_vec label = {};

	vec_reserve(&label, string_view_get_length(rest) + 1);
	for (; rest.start < rest.end; rest.start++) {
		if (needs_escape(printable, rest, has_suffix))
			string_append_format(&label, "\\x%02x", *rest.start);
		else
			vec_push(&label, *rest.start == ';' ? ':' : *rest.start);
	}
	vec_push(&label, '\0');
	return (char *)label.items;
}

char *folded_label_unescape(struct string_view label)
{
	char *name = xmalloc(string_view_get_length(label) + 1), *end = name;

	while (label.start < label.end) {
		char character = *label.start == '\\' ? parse_escape(label) : 0;

		*end++ = character ?: *label.start;
		label.start += character ? ESCAPE_LENGTH : 1;
	}
	*end = '\0';
	return name;
}
