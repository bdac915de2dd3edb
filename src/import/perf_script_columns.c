/* Recognizes the fields of `perf script` by their alignment and their syntax. */
#include "import/perf_script_columns.h"

/* The width of addresses and weights. Only the sampled address has a space before its column. */
constexpr size_t ADDRESS_WIDTH = 16;
constexpr size_t MAX_INSTRUCTION_SIZE = 16;
constexpr size_t PAGE_SIZE_FIELD_COUNT = 2;

size_t perf_script_get_column_width(struct string_view line, struct string_view word)
{
	while (word.start > line.start && word.start[-1] == ' ')
		word.start--;
	return string_view_get_length(word);
}

static bool is_number(struct string_view word, unsigned base)
{
	uint64_t value;

	return string_view_parse_u64(word, base, &value);
}

/* Matches N/A, or a size such as 4K. */
static bool is_page_size(struct string_view word)
{
	if (string_view_equals(word, "N/A"))
		return true;
	return string_view_get_length(word) > 1 && strchr("BKMGT", word.end[-1]) &&
	       is_number((struct string_view){ word.start, word.end - 1 }, 10);
}

/* Matches ABI:2, or a register such as AX:0x1f. */
static bool is_register(struct string_view word)
{
	const char *colon = memchr(word.start, ':', string_view_get_length(word));
	struct string_view value = { colon ?: word.end, word.end };

	if (string_view_remove_prefix(&word, "ABI:"))
		return is_number(word, 10);
	return string_view_remove_prefix(&value, ":0x") && is_number(value, 16);
}

/* Matches FROM/TO/PREDICTION/TRANSACTION/ABORT/CYCLES, which further flags may follow. */
static bool is_branch(struct string_view word)
{
	constexpr ptrdiff_t FLAGS_LENGTH = sizeof("/M/X/A/") - 1;

	for (const char *flags = word.start; word.end - flags >= FLAGS_LENGTH; flags++) {
		if (flags[0] == '/' && flags[2] == '/' && flags[4] == '/' && flags[6] == '/' &&
		    strchr("MP-", flags[1]) && strchr("X-", flags[3]) && strchr("A-", flags[5]))
			return true;
	}
	return false;
}

static bool is_register_or_branch(struct string_view word)
{
	return is_register(word) || is_branch(word);
}

static bool remove_last_word_if(struct string_view *text, bool (*matches)(struct string_view))
{
	struct string_view prefix = *text;
	bool is_match = matches(string_view_remove_last_word(&prefix));

	if (is_match)
		*text = prefix;
	return is_match;
}

static void remove_physical_address(struct string_view line, struct string_view *text)
{
	struct string_view prefix = *text;
	struct string_view word = string_view_remove_last_word(&prefix);
	struct string_view before_previous_word = prefix;
	size_t width = perf_script_get_column_width(line, word);

	/* Registers and branches end in a space, which widens the next column. */
	if (width == ADDRESS_WIDTH + 1 &&
	    remove_last_word_if(&before_previous_word, is_register_or_branch))
		width--;
	if (width == ADDRESS_WIDTH && string_view_get_length(word) < width && is_number(word, 16))
		*text = prefix;
}

/* Removes `label` and the at most `max_count` numbers of up to two digits that follow it. */
static void remove_labeled_numbers(struct string_view *text, const char *label, size_t max_count)
{
	struct string_view prefix = *text;

	for (size_t count = 0; count <= max_count; count++) {
		struct string_view word = string_view_remove_last_word(&prefix);

		if (count && string_view_equals(word, label))
			*text = prefix;
		if (string_view_get_length(word) > 2 || !is_number(word, 16))
			return;
	}
}

struct string_view perf_script_remove_trailing_fields(struct string_view line)
{
	const char *tab = memrchr(line.start, '\t', string_view_get_length(line));
	struct string_view from_tab = { tab ?: line.end, line.end };

	if (string_view_remove_prefix(&from_tab, "\t IPC: "))
		line.end = tab;

	struct string_view text = string_view_trim(line);

	/* Most lines end in a path, and none of the other fields ends in a parenthesis. */
	if (string_view_get_length(text) && text.end[-1] == ')')
		return (struct string_view){ line.start, text.end };
	for (size_t index = 0; index < PAGE_SIZE_FIELD_COUNT; index++)
		remove_last_word_if(&text, is_page_size);
	remove_physical_address(line, &text);
	remove_labeled_numbers(&text, "insn:", MAX_INSTRUCTION_SIZE);
	remove_labeled_numbers(&text, "ilen:", 1);
	while (remove_last_word_if(&text, is_register_or_branch))
		;
	return (struct string_view){ line.start,
				     string_view_get_length(text) ? text.end : line.start };
}

static bool is_address_column(struct string_view line, struct string_view word, size_t min_width)
{
	return perf_script_get_column_width(line, word) >= min_width && is_number(word, 16);
}

struct string_view perf_script_find_aligned_frame(struct string_view line,
						  struct string_view fields)
{
	struct string_view frame = { fields.end, fields.end };
	bool is_after_header = fields.start > string_view_trim(line).start;

	/* The data address and the weights come first, so the last column is the sampled address.
	 */
	for (struct string_view rest = string_view_trim(fields); string_view_get_length(rest);) {
		struct string_view word = string_view_remove_first_word(&rest);
		/* The header ends in a space, which widens the first column. */
		size_t min_width =
			ADDRESS_WIDTH + (is_after_header && word.start == fields.start ? 2 : 1);

		if (is_address_column(line, word, min_width))
			frame.start = word.start;
	}
	return frame;
}

struct string_view perf_script_get_text_before_addresses(struct string_view line)
{
	for (struct string_view rest = string_view_trim(line); string_view_get_length(rest);) {
		struct string_view word = string_view_remove_first_word(&rest);

		if (is_address_column(line, word, ADDRESS_WIDTH + 1))
			return (struct string_view){ line.start, word.start };
	}
	return line;
}
