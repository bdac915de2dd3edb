/* Reads text symbol files, such as perf maps, that another process may still be writing. */
#pragma once

#include "base/util.h"

/* Receives `line` without its line ending or byte-order mark. It is valid only during the call. */
typedef void line_handler_fn(void *context, const char *line);

/*
 * Calls `handle_line` for each complete line of `fd` from `offset` on, and returns the offset at
 * which to resume. Reading stops at a line longer than 1 MiB and at offset 4 GiB. The file offset
 * of `fd` is not changed.
 */
uint64_t line_reader_read_lines(int fd, uint64_t offset, line_handler_fn *handle_line,
				void *context);

/*
 * Parses a hexadecimal number, with an optional 0x, and advances `*text` past it and the blanks
 * after it. Returns false unless there are both digits and blanks.
 */
bool line_reader_parse_hex_field(const char **text, uint64_t *ret);
