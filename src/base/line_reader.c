/* Reads complete lines from a growing file, and parses their hexadecimal fields. */
#include "base/line_reader.h"

#include <errno.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/string.h"

constexpr uint64_t MAX_LINE_SIZE = MIB;
constexpr uint64_t MAX_FILE_SIZE = 4 * GIB;
constexpr uint64_t READ_SIZE = 64 * KIB;

/* Passes each complete line of `text` to `handle_line`. Returns the number of bytes consumed. */
static size_t split_lines(char *text, size_t size, line_handler_fn *handle_line, void *context)
{
	for (char *line = text;;) {
		char *newline = memchr(line, '\n', text + size - line);

		if (!newline)
			return line - text;

		bool ends_in_crlf = newline > line && newline[-1] == '\r';
		char *end = ends_in_crlf ? newline - 1 : newline;
		*end = '\0';
		if (string_starts_with(line, UTF8_BYTE_ORDER_MARK))
			line += strlen(UTF8_BYTE_ORDER_MARK);
		handle_line(context, line);
		line = newline + 1;
	}
}

uint64_t line_reader_read_lines(int fd, uint64_t offset, line_handler_fn *handle_line,
				void *context)
{
	AUTO_FREE char *buffer = xmalloc(MAX_LINE_SIZE + READ_SIZE);
	size_t buffered_size = 0;

	/*
	 * No byte is read twice, because seeking backward makes the kernel regenerate a /proc file.
	 */
	while (buffered_size <= MAX_LINE_SIZE && offset < MAX_FILE_SIZE) {
		ssize_t read_size = TEMP_FAILURE_RETRY(
			pread(fd, buffer + buffered_size, READ_SIZE, offset + buffered_size));

		if (read_size <= 0)
			break;

		size_t consumed_size =
			split_lines(buffer, buffered_size + read_size, handle_line, context);
		buffered_size += read_size - consumed_size;
		offset += consumed_size;
		memmove(buffer, buffer + consumed_size, buffered_size);
	}
	return offset;
}

static int parse_hex_digit(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';
	character |= 'a' - 'A';
	return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

static const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

bool line_reader_parse_hex_field(const char **text, uint64_t *ret)
{
	const char *start = skip_blanks(*text);
	uint64_t value = 0;

	if (start[0] == '0' && (start[1] == 'x' || start[1] == 'X'))
		start += 2;

	const char *end = start;
	for (; value <= UINT64_MAX >> 4; end++) {
		int digit = parse_hex_digit(*end);

		if (digit < 0)
			break;
		value = value << 4 | digit;
	}
	*ret = value;
	*text = skip_blanks(end);
	return end > start && *text > end;
}
