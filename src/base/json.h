/*
 * A streaming JSON writer. A document is one object. In each function, `key` is the name of the
 * member inside an object, and nullptr inside an array.
 */
#pragma once

#include <stdio.h>

#include "base/vec.h"

enum json_style : uint8_t {
	/* One value on each line, indented by two spaces for each level. */
	JSON_STYLE_PRETTY,
	/* No whitespace. */
	JSON_STYLE_COMPACT,
	/* Compact, with '<' and '/' escaped, so that no string can end an HTML script element. */
	JSON_STYLE_HTML_SCRIPT,
};

struct json_writer {
	struct json_stream *stream;
};

/*
 * Opens the root object of a document for `output`, whose error flag reports write errors. If
 * `output` is nullptr, the document stays in memory for json_end_document_in_memory().
 */
[[nodiscard]] struct json_writer json_begin_document(FILE *output, enum json_style style);
/* Closes the root object, ends the line unless the style is HTML_SCRIPT, and frees `writer`. */
void json_end_document(struct json_writer *writer);
/* Closes the root object and returns the text, with no newline or NUL. The caller frees it. */
[[nodiscard]] byte_vec json_end_document_in_memory(struct json_writer *writer);

void json_begin_object(struct json_writer *writer, const char *key);
void json_end_object(struct json_writer *writer);
void json_begin_array(struct json_writer *writer, const char *key);
void json_end_array(struct json_writer *writer);

/* Writes `text`, which may contain any bytes, as string_make_printable() converts it. */
void json_write_string(struct json_writer *writer, const char *key, const char *text);
/* Writes `text`, which must be valid UTF-8, with its newlines and other control characters. */
void json_write_multiline_string(struct json_writer *writer, const char *key, const char *text);

void json_write_null(struct json_writer *writer, const char *key);
void json_write_boolean(struct json_writer *writer, const char *key, bool value);
void json_write_u64(struct json_writer *writer, const char *key, uint64_t value);
void json_write_u32_array(struct json_writer *writer, const char *key, const uint32_t *values,
			  size_t count);
/* Writes `value` with 6 significant digits, or null if it is not finite. */
void json_write_double(struct json_writer *writer, const char *key, double value);
/* Writes the exact number `significand` * 10^-`decimal_count` in exponent notation. */
void json_write_fixed_point(struct json_writer *writer, const char *key, uint64_t significand,
			    unsigned decimal_count);
