/* Parses and matches lists of names and globs. */
#include "analysis/name_list.h"

#include <fnmatch.h>

#include "base/string.h"

/* Returns the offset of the first comma in `text` that is outside <> and (), or of its end. */
static size_t find_item_end(const char *text)
{
	size_t length = 0;

	for (int depth = 0; text[length] && (text[length] != ',' || depth > 0); length++) {
		if (text[length] == '<' || text[length] == '(')
			depth++;
		else if (text[length] == '>' || text[length] == ')')
			depth--;
	}
	return length;
}

void name_list_add(string_vec *list, const char *text)
{
	while (text && *text) {
		text += strspn(text, ", ");

		size_t length = find_item_end(text);
		if (length)
			vec_push(list, xstrndup(text, length));
		text += length;
	}
}

bool name_list_matches(const string_vec *list, const char *name)
{
	/* The literal comparison is needed because "[vdso]", as a glob, does not match itself. */
	vec_foreach(item, list) {
		if (strcmp(*item, name) == 0 || fnmatch(*item, name, 0) == 0)
			return true;
	}
	return false;
}

bool name_list_matches_path(const string_vec *list, const char *path)
{
	return name_list_matches(list, path) || name_list_matches(list, path_get_basename(path));
}

bool name_list_matches_symbol(const string_vec *list, const char *symbol)
{
	if (!list->count)
		return false;
	for (const char *parenthesis = strchr(symbol, '('); parenthesis;
	     parenthesis = strchr(parenthesis + 1, '(')) {
		AUTO_FREE char *prefix = xstrndup(symbol, parenthesis - symbol);

		if (name_list_matches(list, prefix))
			return true;
	}
	return name_list_matches(list, symbol);
}
