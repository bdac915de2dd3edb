/* Splits the lines of `perf script` into fields. */
#include "import/perf_script_line.h"

#include "import/perf_script_columns.h"

/* The time or the event comes within this many words. */
constexpr unsigned MAX_LEADING_WORD_COUNT = 64;
/* The widths of perf's columns. Those of the numbers include the space before them. */
constexpr size_t COMM_WIDTH = 16;
constexpr size_t MIN_THREAD_WIDTH = 6;
constexpr size_t MIN_UNPADDED_THREAD_WIDTH = 5; /* a number from 1000 is rare in a name */
constexpr size_t SECONDS_WIDTH = 6;
constexpr size_t PERIOD_WIDTH = 11;

static bool parse_id(struct string_view word, uint32_t *ret)
{
	uint64_t id = NO_ID;

	if (!string_view_equals(word, "-1") &&
	    (!string_view_parse_u64(word, 10, &id) || id > NO_ID))
		return false;
	*ret = id;
	return true;
}

static bool parse_thread(struct string_view word, struct perf_script_header *ret)
{
	const char *slash = memchr(word.start, '/', string_view_get_length(word));
	uint32_t pid = NO_ID;

	if (slash && !parse_id((struct string_view){ word.start, slash }, &pid))
		return false;
	if (!parse_id((struct string_view){ slash ? slash + 1 : word.start, word.end }, &ret->tid))
		return false;
	ret->pid = pid;
	return true;
}

static bool parse_cpu(struct string_view word, struct perf_script_header *ret)
{
	return string_view_remove_prefix(&word, "[") && string_view_remove_suffix(&word, "]") &&
	       parse_id(word, &ret->cpu);
}

static struct string_view get_last_word(struct string_view text)
{
	return string_view_remove_last_word(&text);
}

/* Returns whether `word` is `pattern`, in which 0 stands for any digit, plus any further digits. */
static bool matches_digit_pattern(struct string_view word, const char *pattern)
{
	for (; word.start < word.end; word.start++) {
		char expected = *pattern ? *pattern++ : '0';
		bool is_digit = *word.start >= '0' && *word.start <= '9';

		if (expected == '0' ? !is_digit : *word.start != expected)
			return false;
	}
	return !*pattern;
}

/* Removes the date and time that -F tod prints. */
static void remove_time_of_day(struct string_view *text)
{
	struct string_view prefix = *text;

	if (memchr(text->start, ':', string_view_get_length(*text)) &&
	    matches_digit_pattern(string_view_remove_last_word(&prefix), "00:00:00.0") &&
	    matches_digit_pattern(string_view_remove_last_word(&prefix), "0000-00-00"))
		*text = prefix;
}

/* -F misc prints the CPU mode, such as K or U, left-aligned in a column of its own. */
static void remove_cpu_mode(struct string_view line, struct string_view *text)
{
	struct perf_script_header unused;
	struct string_view prefix = *text;
	struct string_view mode = string_view_remove_last_word(&prefix);

	if (string_view_get_length(mode) != 1 || !strchr("KUHGg", *mode.start))
		return;

	struct string_view after_mode = { mode.end, line.end };
	struct string_view previous_word = get_last_word(prefix);
	bool is_padded = string_view_remove_prefix(&after_mode, "     ");

	if (parse_cpu(previous_word, &unused) || parse_thread(previous_word, &unused) ||
	    (is_padded && mode.end > line.start + COMM_WIDTH))
		*text = prefix;
}

/*
 * Parses COMM [PID/]TID [CPU] MODE DATE from the right, because a command name may contain any
 * character. A number with fewer than `min_tid_width` columns belongs to the command name.
 */
static void parse_task(struct string_view line, struct string_view text, size_t min_tid_width,
		       struct perf_script_header *ret)
{
	remove_time_of_day(&text);
	remove_cpu_mode(line, &text);
	if (parse_cpu(get_last_word(text), ret))
		string_view_remove_last_word(&text);

	struct string_view word = get_last_word(text);
	bool is_first_word = word.start == line.start;

	if ((is_first_word || perf_script_get_column_width(line, word) >= min_tid_width) &&
	    parse_thread(word, ret))
		string_view_remove_last_word(&text);
	ret->comm = text;
}

static bool has_tid_or_cpu(const struct perf_script_header *header)
{
	return header->tid != NO_ID || header->cpu != NO_ID;
}

/*
 * Other tools print a thread id without padding. So a short number is part of the command name only
 * if `seconds`, the integer part of the timestamp, shows that the line has perf's padding.
 */
static void parse_before_timestamp(struct string_view line, struct string_view seconds,
				   struct perf_script_header *ret)
{
	size_t width = perf_script_get_column_width(line, seconds);
	struct string_view text =
		string_view_trim((struct string_view){ line.start, seconds.start });
	bool has_padded_seconds =
		width == SECONDS_WIDTH && width > string_view_get_length(seconds) + 1;
	bool is_padded_comm = text.start > line.start && text.end == line.start + COMM_WIDTH;
	size_t min_tid_width = has_padded_seconds ? MIN_UNPADDED_THREAD_WIDTH : 0;

	parse_task(line, text, is_padded_comm ? MIN_THREAD_WIDTH : min_tid_width, ret);
}

static void parse_after_timestamp(struct string_view line, struct string_view text,
				  struct perf_script_header *ret)
{
	struct string_view remainder = text;
	uint64_t period = 0;
	struct string_view word = string_view_remove_first_word(&remainder);

	if (string_view_parse_u64(word, 10, &period)) {
		struct string_view after_number = remainder;
		size_t width = perf_script_get_column_width(line, word);
		uint64_t address;

		word = string_view_remove_first_word(&remainder);

		/* A number that is followed by a symbol is an address, not the period. */
		bool is_before_field = !string_view_get_length(word) || word.end[-1] == ':' ||
				       string_view_parse_u64(word, 16, &address);

		if (width == PERIOD_WIDTH || (width <= COMM_WIDTH && is_before_field)) {
			ret->period = period;
			text = after_number;
		} else {
			word.end = word.start;
		}
	}
	if (string_view_remove_suffix(&word, ":")) {
		ret->event = word;
		text = remainder;
	}
	ret->remainder = text;
}

/* Without a timestamp, only their widths distinguish the period, the thread id and a name's end. */
static void parse_before_event(struct string_view line, struct string_view text,
			       struct perf_script_header *ret)
{
	struct string_view word = get_last_word(text);
	size_t width = perf_script_get_column_width(line, word) + (word.start == line.start);
	bool is_first_field = text.start == word.start;

	if (width >= PERIOD_WIDTH && (!is_first_field || word.end < line.start + PERIOD_WIDTH) &&
	    string_view_parse_u64(word, 10, &ret->period))
		string_view_remove_last_word(&text);
	parse_task(line, text, MIN_THREAD_WIDTH, ret);
}

static struct perf_script_header make_empty_header(struct string_view line)
{
	struct string_view empty = { line.end, line.end };

	return (struct perf_script_header){
		.comm = empty,
		.event = empty,
		.remainder = empty,
		.pid = NO_ID,
		.tid = NO_ID,
		.cpu = NO_ID,
	};
}

/*
 * Parses `line` on the assumption that `word`, which a colon and `remainder` follow, is its
 * timestamp or its event. Returns whether the result is an unambiguous header.
 */
static bool parse_around_colon(struct string_view line, struct string_view word,
			       struct string_view remainder, struct perf_script_header *ret)
{
	const char *point = memchr(word.start, '.', string_view_get_length(word));
	struct decimal seconds;

	*ret = make_empty_header(line);
	if (point && string_view_parse_decimal(word, &seconds)) {
		ret->timestamp_ns = seconds.integer_part * NS_PER_S + seconds.billionths;
		ret->has_timestamp = true;
		parse_before_timestamp(line, (struct string_view){ word.start, point }, ret);
		parse_after_timestamp(line, remainder, ret);
		return true;
	}
	parse_before_event(line, string_view_trim((struct string_view){ line.start, word.start }),
			   ret);
	ret->event = word;
	ret->remainder = remainder;
	return string_view_get_length(word) && string_view_get_length(ret->comm) &&
	       has_tid_or_cpu(ret);
}

/*
 * A command name may look like a header itself. A header that fits in one is therefore replaced by
 * a later one whose command name contains it.
 */
bool perf_script_parse_header(struct string_view line, struct perf_script_header *ret)
{
	struct string_view remainder = string_view_trim(line);
	const char *max_comm_end = remainder.start + MIN(string_view_get_length(remainder),
							 PERF_SCRIPT_MAX_COMM_LENGTH);
	bool has_header = false;

	for (unsigned word_index = 0;
	     word_index < MAX_LEADING_WORD_COUNT && string_view_get_length(remainder);
	     word_index++) {
		struct string_view word = string_view_remove_first_word(&remainder);
		struct perf_script_header header;

		if (!string_view_remove_suffix(&word, ":") ||
		    !parse_around_colon(line, word, remainder, &header))
			continue;
		if (!has_header ||
		    (header.comm.end <= max_comm_end && header.has_timestamp >= ret->has_timestamp))
			*ret = header;
		has_header = true;
		if (word.end >= max_comm_end)
			break;
	}
	return has_header;
}

void perf_script_parse_bare_header(struct string_view line, struct perf_script_header *ret)
{
	struct string_view fields = string_view_trim(perf_script_get_text_before_addresses(line));

	*ret = make_empty_header(line);
	for (struct string_view remainder = fields; string_view_get_length(remainder);) {
		struct string_view word = string_view_remove_first_word(&remainder);
		bool is_in_comm =
			(size_t)(word.end - fields.start) <= PERF_SCRIPT_MAX_COMM_LENGTH &&
			string_view_get_length(remainder);

		/* The name of a tracepoint, whose fields follow it, has two colons. */
		if (string_view_remove_suffix(&word, ":") &&
		    (!is_in_comm || memchr(word.start, ':', string_view_get_length(word)))) {
			ret->event = word;
			ret->remainder =
				string_view_trim((struct string_view){ word.end + 1, line.end });
			parse_before_event(
				line,
				string_view_trim((struct string_view){ fields.start, word.start }),
				ret);
			return;
		}
	}
	ret->remainder = string_view_trim((struct string_view){ fields.end, line.end });
	parse_before_event(line, fields, ret);
}

bool perf_script_parse_aligned_sample(struct string_view line, struct perf_script_header *ret)
{
	if (*line.start == '\t')
		return false;
	perf_script_parse_bare_header(line, ret);

	bool has_aligned_comm = *line.start == ' ' && ret->comm.end == line.start + COMM_WIDTH;
	struct string_view frame = perf_script_find_aligned_frame(line, ret->remainder);

	if (!string_view_get_length(frame))
		return has_aligned_comm && has_tid_or_cpu(ret);

	/* The frames of a pasted callchain have an indentation before their column. */
	struct string_view address = string_view_remove_first_word(&frame);

	return string_view_trim(line).start < address.start ||
	       address.end == line.start + COMM_WIDTH + 1;
}

/* Finds the frame in text that lost its alignment. A data address may precede it. */
static struct string_view find_unaligned_frame(struct string_view fields)
{
	struct string_view after_first_word = fields;
	struct string_view remainder = fields;
	uint64_t address;

	if (string_view_parse_u64(string_view_remove_first_word(&after_first_word), 16, &address)) {
		struct string_view after_second_word = after_first_word;
		struct string_view second_word = string_view_remove_first_word(&after_second_word);
		bool has_data_address = string_view_parse_u64(second_word, 16, &address) &&
					string_view_get_length(after_second_word) &&
					*after_second_word.start != '(';

		return has_data_address ? after_first_word : fields;
	}
	/* After a tracepoint's fields, only a path shows that a frame follows. */
	struct string_view path = string_view_remove_last_word(&remainder);
	if (!string_view_remove_prefix(&path, "([") && !string_view_remove_prefix(&path, "(/"))
		return (struct string_view){ fields.end, fields.end };
	string_view_remove_last_word(&remainder); /* the symbol */
	return (struct string_view){ string_view_remove_last_word(&remainder).start, fields.end };
}

struct string_view perf_script_find_frame(struct string_view line,
					  const struct perf_script_header *header)
{
	struct string_view fields = header->remainder;

	if (!string_view_get_length(fields))
		return fields;
	fields.end = MAX(fields.start, perf_script_remove_trailing_fields(line).end);

	struct string_view frame = perf_script_find_aligned_frame(line, fields);

	if (string_view_get_length(frame))
		return frame;

	struct string_view after_first_word = fields;
	struct string_view first_word = string_view_remove_first_word(&after_first_word);
	/* A data address or a weight is one column narrower than the sampled address. */
	bool starts_with_other_column =
		perf_script_get_column_width(line, first_word) == COMM_WIDTH + 1 &&
		(!string_view_get_length(after_first_word) || *after_first_word.start == '|');

	return starts_with_other_column ? frame : find_unaligned_frame(fields);
}

/* Returns the parenthesis that matches the one at the end of `text`, if a space precedes it. */
static const char *find_balanced_parenthesis(struct string_view text)
{
	size_t depth = 0;

	for (const char *position = text.end; position-- > text.start;) {
		if (*position == ')')
			depth++;
		else if (*position == '(')
			depth--;
		if (!depth)
			return position == text.start || position[-1] == ' ' ? position : nullptr;
	}
	return nullptr;
}

/*
 * Returns the parenthesis that opens the path at the end of `text`, or nullptr. Both a symbol and a
 * path may contain parentheses, even unbalanced ones, but most paths are absolute.
 */
static const char *find_path(struct string_view text)
{
	const char *balanced = find_balanced_parenthesis(text);
	struct string_view from_balanced = { balanced ?: text.end, text.end };

	if (string_view_remove_prefix(&from_balanced, "([") ||
	    string_view_equals(from_balanced, "(inlined)"))
		return balanced;
	for (const char *position = text.end - 1; position-- > text.start;) {
		if (position[0] == '(' && position[1] == '/' &&
		    (position == text.start || position[-1] == ' '))
			return position;
		/* A relative path follows a complete symbol, whose own parentheses are closed. */
		if (position == balanced && position - text.start >= 2 && position[-2] == ')')
			break;
	}
	return balanced;
}

/* Removes "(PATH)" from the end of `text` and returns PATH. */
static struct string_view remove_path(struct string_view *text)
{
	bool ends_in_parenthesis = string_view_get_length(*text) && text->end[-1] == ')';
	const char *parenthesis = ends_in_parenthesis ? find_path(*text) : nullptr;
	struct string_view path = { text->end, text->end };

	if (parenthesis) {
		path = (struct string_view){ parenthesis + 1, text->end - 1 };
		*text = string_view_trim((struct string_view){ text->start, parenthesis });
	}
	return path;
}

static uint64_t remove_offset(struct string_view *text)
{
	const char *plus = memrchr(text->start, '+', string_view_get_length(*text));
	struct string_view digits = { plus ?: text->end, text->end };
	uint64_t offset = 0;

	if (string_view_remove_prefix(&digits, "+0x") && string_view_parse_u64(digits, 16, &offset))
		text->end = plus;
	return offset;
}

bool perf_script_parse_frame(struct string_view line, bool may_have_path,
			     struct perf_script_frame *ret)
{
	line = string_view_trim(line);
	if (!string_view_parse_u64(string_view_remove_first_word(&line), 16, &ret->address))
		return false;

	struct string_view before_suffix = line;
	bool is_inlined = string_view_remove_suffix(&before_suffix, "(inlined)");

	ret->path = may_have_path || is_inlined ? remove_path(&line)
						: (struct string_view){ line.end, line.end };
	remove_offset(&ret->path);
	ret->symbol_offset = remove_offset(&line);
	if (string_view_equals(line, "[unknown]"))
		line.end = line.start;
	ret->symbol = line;
	return true;
}
