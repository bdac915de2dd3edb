/* Decodes a text in memory and splits it into lines. */
#include "base/text_lines.h"

#include <errno.h>
#include <iconv.h>

#include "base/log.h"
#include "base/string.h"

static struct error *convert_utf16(struct text_lines *lines)
{
	char *input = (char *)lines->remaining.start;
	size_t size = string_view_get_length(lines->remaining);
	size_t input_remaining = size;
	size_t output_remaining = 2 * size;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if (converter == (iconv_t)-1)
		return error_from_errno(errno, "cannot convert UTF-16");

	lines->converted = xmalloc(output_remaining);

	char *output = lines->converted;
	bool is_invalid = iconv(converter, &input, &input_remaining, &output, &output_remaining) ==
				  (size_t)-1 &&
			  errno == EILSEQ;

	iconv_close(converter);
	lines->remaining = (struct string_view){ lines->converted, output };
	return is_invalid ? error_create("invalid UTF-16 at byte %zu", size - input_remaining)
			  : nullptr;
}

static struct error *decode_text(struct text_lines *lines, const void *bytes, size_t size)
{
	struct string_view text = { bytes, (const char *)bytes + size };

	*lines = (struct text_lines){ .remaining = text };
	if (string_view_remove_prefix(&text, "\xff\xfe") ||
	    string_view_remove_prefix(&text, "\xfe\xff"))
		TRY(convert_utf16(lines));

	const char *nul =
		memchr(lines->remaining.start, 0, string_view_get_length(lines->remaining));
	if (!nul)
		return nullptr;
	lines->remaining.end = nul + 1;
	while (text_lines_read_line(lines, &text))
		;
	return error_create("expected text, but line %zu contains a NUL byte", lines->line_number);
}

static struct error *check_line_endings(const struct text_lines *lines)
{
	struct string_view text = string_view_trim(lines->remaining);
	size_t length = string_view_get_length(text);

	if (!memchr(text.start, '\n', length) && memchr(text.start, '\r', length))
		return error_create(
			"expected LF or CRLF line endings, but the lines end in CR alone");
	return nullptr;
}

struct error *text_lines_open(struct text_lines *lines, const void *bytes, size_t size)
{
	struct error *error = decode_text(lines, bytes, size) ?: check_line_endings(lines);

	if (error)
		text_lines_close(lines);
	return error;
}

void text_lines_close(struct text_lines *lines)
{
	free(lines->converted);
	*lines = (struct text_lines){};
}

bool text_lines_match(const void *bytes, size_t size, bool (*matches)(struct text_lines lines))
{
	AUTO_TEXT_LINES struct text_lines lines;
	struct error *error = decode_text(&lines, bytes, size);
	bool is_match = !error && matches(lines);

	error_free(error);
	return is_match;
}

bool text_lines_read_line(struct text_lines *lines, struct string_view *ret)
{
	struct string_view *remaining = &lines->remaining;

	if (!string_view_get_length(*remaining))
		return false;

	const char *newline = memchr(remaining->start, '\n', string_view_get_length(*remaining));
	*ret = (struct string_view){ remaining->start, newline ?: remaining->end };
	remaining->start = newline ? newline + 1 : remaining->end;
	/* Each of several concatenated files may start with a byte order mark. */
	string_view_remove_prefix(ret, UTF8_BYTE_ORDER_MARK);
	while (ret->start < ret->end && char_is_blank(ret->end[-1]))
		ret->end--;
	lines->line_number++;
	return true;
}

void text_lines_mark_skipped(struct text_lines *lines)
{
	if (lines->skipped_count == 0)
		lines->first_skipped_line = lines->line_number;
	lines->skipped_count++;
}

void text_lines_warn_skipped(const struct text_lines *lines, const char *format_name)
{
	if (lines->skipped_count == 1)
		log_warning("skipped line %zu, which is not %s", lines->first_skipped_line,
			    format_name);
	else if (lines->skipped_count)
		log_warning("skipped %zu lines that are not %s; the first is line %zu",
			    lines->skipped_count, format_name, lines->first_skipped_line);
}
