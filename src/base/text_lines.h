/* Iterates over the lines of a text in memory: UTF-8, or UTF-16 with a byte-order mark. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/string_view.h"

struct text_lines {
	char *converted; /* the UTF-8 copy of a UTF-16 text, or nullptr */
	struct string_view remaining;
	size_t line_number; /* of the last line read */
	size_t skipped_count, first_skipped_line;
};

/*
 * Initializes `lines`, which borrows `bytes`. Fails if they are not text. A truncated last UTF-16
 * character is dropped.
 */
[[nodiscard]] struct error *text_lines_open(struct text_lines *lines, const void *bytes,
					    size_t size);
void text_lines_close(struct text_lines *lines);
#define AUTO_TEXT_LINES AUTO(text_lines_close)

/* Returns whether `bytes` is a text for which `matches` returns true. */
bool text_lines_match(const void *bytes, size_t size, bool (*matches)(struct text_lines lines));

/* Stores the next line, without trailing blanks, in `*ret`. Returns false at the end. */
bool text_lines_read_line(struct text_lines *lines, struct string_view *ret);

/* Counts the last line read as unparsable. */
void text_lines_mark_skipped(struct text_lines *lines);
/* Warns if any line was skipped. `format_name` describes the expected format. */
void text_lines_warn_skipped(const struct text_lines *lines, const char *format_name);

static inline bool text_lines_is_comment(struct string_view line)
{
	return string_view_remove_prefix(&line, "# ") || string_view_equals(line, "#");
}
