/* Parses lists of numbers and ranges. */
#include "base/number_set.h"

#include <ctype.h>

/* Parses "N" or "N-M" at `*text`, and advances `*text` past it. Returns false if it is invalid. */
static bool parse_range(const char **text, struct number_range *ret)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	ret->first = strtoull(*text, &end, 10);
	ret->last = ret->first;
	if (end[0] == '-' && isdigit((unsigned char)end[1]))
		ret->last = strtoull(end + 1, &end, 10);
	*text = end;
	return ret->first <= ret->last && ret->last < NO_ID;
}

struct error *number_set_parse(number_set *set, const char *text)
{
	const char *position = text;

	while (position) {
		struct number_range range;

		if (!parse_range(&position, &range) || (*position && *position != ','))
			return error_create("expected numbers such as 0,2-5, not '%s'", text);
		vec_push(set, range);
		position = *position ? position + 1 : nullptr;
	}
	return nullptr;
}
