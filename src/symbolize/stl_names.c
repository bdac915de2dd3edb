/* Removes default template arguments, ABI tags and inline namespaces, and restores typedefs. */
#include "symbolize/stl_names.h"

#include <ctype.h>

#include "base/string.h"

/* The name is copied in one pass. Each template is simplified at its closing bracket. */
struct stl_simplifier {
	byte_vec text;
	/* A stack of offsets in `text`: each unclosed bracket, followed by its commas. */
	u32_vec delimiters;
};

/* A template that has been copied up to its closing bracket. */
struct template_instance {
	size_t start;		    /* the offset of its name */
	const uint32_t *delimiters; /* the offset of the bracket or comma before each argument */
	size_t argument_count;
};

static char *copy_substring(const struct stl_simplifier *simplifier, size_t start, size_t end)
{
	return xstrndup((const char *)simplifier->text.items + start, end - start);
}

static char *copy_argument(const struct stl_simplifier *simplifier,
			   const struct template_instance *instance, size_t index)
{
	size_t start = instance->delimiters[index] + 1;
	size_t end = index + 1 < instance->argument_count ? instance->delimiters[index + 1]
							  : simplifier->text.count;

	if (start < end && simplifier->text.items[start] == ' ')
		start++;
	return copy_substring(simplifier, start, end);
}

static bool is_default_argument(const char *type, const char *first_argument)
{
	static const char *const default_templates[] = { "char_traits", "less",		  "hash",
							 "equal_to",	"default_delete", "deque",
							 "regex_traits" };

	for (size_t index = 0; index < ARRAY_SIZE(default_templates); index++) {
		AUTO_FREE char *default_type =
			xasprintf("std::%s<%s>", default_templates[index], first_argument);

		if (strcmp(type, default_type) == 0)
			return true;
	}
	return string_starts_with(type, "std::allocator<");
}

static void remove_default_arguments(struct stl_simplifier *simplifier,
				     struct template_instance *instance, const char *name,
				     const char *first_argument)
{
	if (!strcmp(name, "std::pair") || !strcmp(name, "std::tuple") ||
	    !strcmp(name, "std::variant"))
		return;
	while (instance->argument_count > 1) {
		AUTO_FREE char *last_argument =
			copy_argument(simplifier, instance, instance->argument_count - 1);
		bool is_adaptor = !strcmp(name, "std::stack") || !strcmp(name, "std::queue");

		if (!is_default_argument(last_argument, first_argument) ||
		    (string_starts_with(last_argument, "std::deque<") && !is_adaptor))
			return;
		instance->argument_count--;
		simplifier->text.count = instance->delimiters[instance->argument_count];
	}
}

/* Returns a typedef such as std::wstring for std::basic_string<wchar_t>, or nullptr. */
static char *find_character_typedef(const char *name, const char *character)
{
	static const char typedef_names[] =
		" string string_view ios streambuf istream ostream iostream "
		"stringbuf istringstream ostringstream stringstream filebuf "
		"ifstream ofstream fstream regex ";
	bool is_wide = !strcmp(character, "wchar_t");

	if (!string_starts_with(name, "std::basic_") ||
	    (!is_wide && strcmp(character, "char") != 0))
		return nullptr;
	name += strlen("std::basic_");

	AUTO_FREE char *padded_name = xasprintf(" %s ", name);
	return strstr(typedef_names, padded_name) ? xasprintf("std::%s%s", is_wide ? "w" : "", name)
						  : nullptr;
}

static char *find_iterator_typedef(const char *name, const char *first_argument,
				   const char *last_argument)
{
	static const char *const list_iterators[][2] = {
		{ "std::_List_iterator", "std::list<%s>::iterator" },
		{ "std::_List_const_iterator", "std::list<%s>::const_iterator" },
		{ "std::_Fwd_list_iterator", "std::forward_list<%s>::iterator" },
		{ "std::_Fwd_list_const_iterator", "std::forward_list<%s>::const_iterator" },
	};

	if (!strcmp(name, "__gnu_cxx::__normal_iterator"))
		return xasprintf("%s::%siterator", last_argument,
				 string_ends_with(first_argument, " const*") ? "const_" : "");
	if (!strcmp(name, "std::_Deque_iterator"))
		return xasprintf("std::deque<%s>::%siterator", first_argument,
				 string_ends_with(last_argument, " const*") ? "const_" : "");
	for (size_t index = 0; index < ARRAY_SIZE(list_iterators); index++) {
		if (!strcmp(name, list_iterators[index][0]))
			return xasprintf(list_iterators[index][1], first_argument);
	}
	return nullptr;
}

static bool is_name_byte(uint8_t byte)
{
	return isalnum(byte) || byte == '_' || byte == ':';
}

/* Returns the standard library name that ends at `end`, or nullptr. Stores where it starts. */
static char *copy_library_name(const struct stl_simplifier *simplifier, size_t end,
			       size_t *ret_start)
{
	size_t start = end;

	while (start && is_name_byte(simplifier->text.items[start - 1]))
		start--;
	*ret_start = start;

	AUTO_FREE char *name = copy_substring(simplifier, start, end);

	return string_starts_with(name, "std::") || string_starts_with(name, "__gnu_cxx::")
		       ? MOVE_POINTER(name)
		       : nullptr;
}

static void close_template(struct stl_simplifier *simplifier, struct template_instance instance)
{
	AUTO_FREE char *name =
		copy_library_name(simplifier, instance.delimiters[0], &instance.start);
	AUTO_FREE char *typedef_name = nullptr;

	if (*vec_get_last(&simplifier->text) == ' ')
		simplifier->text.count--;
	if (name) {
		AUTO_FREE char *first_argument = copy_argument(simplifier, &instance, 0);

		remove_default_arguments(simplifier, &instance, name, first_argument);

		AUTO_FREE char *last_argument =
			copy_argument(simplifier, &instance, instance.argument_count - 1);
		typedef_name = find_iterator_typedef(name, first_argument, last_argument);
		if (!typedef_name && instance.argument_count == 1)
			typedef_name = find_character_typedef(name, first_argument);
	}
	if (typedef_name)
		simplifier->text.count = instance.start;
	string_append_format(&simplifier->text, "%s", typedef_name ?: ">");
}

static void close_bracket(struct stl_simplifier *simplifier, char bracket)
{
	size_t open_count = simplifier->delimiters.count;

	while (open_count &&
	       simplifier->text.items[simplifier->delimiters.items[open_count - 1]] == ',')
		open_count--;

	bool is_matched = open_count &&
			  (simplifier->text.items[simplifier->delimiters.items[open_count - 1]] ==
			   '<') == (bracket == '>');
	if (is_matched && bracket == '>')
		close_template(
			simplifier,
			(struct template_instance){
				.delimiters = &simplifier->delimiters.items[open_count - 1],
				.argument_count = simplifier->delimiters.count - open_count + 1 });
	else
		vec_push(&simplifier->text, bracket);
	if (is_matched)
		simplifier->delimiters.count = open_count - 1;
	else if (!open_count)
		simplifier->delimiters.count = 0;
}

/* Returns the length of the ABI tag or inline namespace at the start of `remaining`, or 0. */
static size_t get_abi_qualifier_length(const char *remaining, bool is_after_scope)
{
	static const char *const inline_namespaces[] = { "__cxx11::", "__1::", "__ndk1::",
							 "_V2::" };

	if (string_starts_with(remaining, "[abi:") && strchr(remaining, ']'))
		return strcspn(remaining, "]") + 1;
	for (size_t index = 0; is_after_scope && index < ARRAY_SIZE(inline_namespaces); index++) {
		if (string_starts_with(remaining, inline_namespaces[index]))
			return strlen(inline_namespaces[index]);
	}
	return 0;
}

char *simplify_stl_name(const char *name)
{
	struct stl_simplifier simplifier = {};

	for (const char *remaining = name; *remaining;) {
		size_t length = get_abi_qualifier_length(remaining,
							 remaining > name && remaining[-1] == ':');

		if (length) {
			remaining += length;
		} else if (*remaining == '>' && remaining > name && remaining[-1] == '-') {
			vec_push(&simplifier.text, *remaining++);
		} else if (*remaining == '>' || *remaining == ')') {
			close_bracket(&simplifier, *remaining++);
		} else if (string_starts_with(remaining, "operator<") ||
			   string_starts_with(remaining, "operator>")) {
			length = strlen("operator");
			length +=
				strspn(remaining + length, remaining[length] == '<' ? "<=>" : ">=");
			vec_append(&simplifier.text, remaining, length);
			remaining += length;
		} else {
			if (strchr("<(,", *remaining))
				vec_push(&simplifier.delimiters, simplifier.text.count);
			vec_push(&simplifier.text, *remaining++);
		}
	}
	vec_free(&simplifier.delimiters);
	vec_push(&simplifier.text, '\0');
	return (char *)simplifier.text.items;
}
