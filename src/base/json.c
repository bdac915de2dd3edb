/* Implements the JSON writer on yajl's generator, whose text is written out in large blocks. */
#include "base/json.h"

#include <math.h>
#include <yajl/yajl_gen.h>

#include "base/string.h"

constexpr size_t FLUSH_SIZE = 64 * KIB;

struct json_stream {
	yajl_gen generator;
	FILE *output;
	enum json_style style;
	byte_vec text;
	byte_vec number_text;
};

static void append_compact(void *context, const char *text, size_t length)
{
	struct json_stream *stream = context;

	vec_append(&stream->text, text, length);
}

/* Omits the blank line that yajl prints inside an empty container. */
static void append_pretty(void *context, const char *text, size_t length)
{
	struct json_stream *stream = context;
	bool is_at_line_start = stream->text.count && *vec_get_last(&stream->text) == '\n';

	if (!is_at_line_start || length != 1 || *text != '\n')
		vec_append(&stream->text, text, length);
}

/* Escapes '<', which can occur only inside a string. */
static void append_html_script(void *context, const char *text, size_t length)
{
	struct json_stream *stream = context;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '<')
			string_append(&stream->text, "\\u003c");
		else
			vec_push(&stream->text, text[i]);
	}
}

/* The generator fails only if the calls do not form a valid document. */
static void assert_generated([[maybe_unused]] yajl_gen_status status)
{
	assert(status == yajl_gen_status_ok);
}

static void flush_text(struct json_stream *stream)
{
	fwrite(stream->text.items, 1, stream->text.count, stream->output);
	stream->text.count = 0;
}

static void generate_string(yajl_gen generator, const char *text)
{
	assert_generated(yajl_gen_string(generator, (const unsigned char *)text, strlen(text)));
}

/* Writes `key` unless it is nullptr. Returns the generator, for the value. */
static yajl_gen begin_value(struct json_writer *writer, const char *key)
{
	struct json_stream *stream = writer->stream;

	if (stream->text.count >= FLUSH_SIZE && stream->output)
		flush_text(stream);
	if (key)
		generate_string(stream->generator, key);
	return stream->generator;
}

/* Writes and clears `number_text`. */
static void write_number(struct json_writer *writer, const char *key)
{
	byte_vec *text = &writer->stream->number_text;

	assert_generated(
		yajl_gen_number(begin_value(writer, key), (char *)text->items, text->count));
	text->count = 0;
}

struct json_writer json_begin_document(FILE *output, enum json_style style)
{
	static const yajl_print_t append_by_style[] = {
		[JSON_STYLE_PRETTY] = append_pretty,
		[JSON_STYLE_COMPACT] = append_compact,
		[JSON_STYLE_HTML_SCRIPT] = append_html_script,
	};
	struct json_stream *stream = xmalloc(sizeof(*stream));
	struct json_writer writer = { .stream = stream };
	yajl_gen generator = check_allocation(yajl_gen_alloc(nullptr));

	*stream = (struct json_stream){ .generator = generator, .output = output, .style = style };
	yajl_gen_config(generator, yajl_gen_print_callback, append_by_style[style], stream);
	yajl_gen_config(generator, yajl_gen_beautify, style == JSON_STYLE_PRETTY);
	yajl_gen_config(generator, yajl_gen_indent_string, "  ");
	yajl_gen_config(generator, yajl_gen_escape_solidus, style == JSON_STYLE_HTML_SCRIPT);
	json_begin_object(&writer, nullptr);
	return writer;
}

byte_vec json_end_document_in_memory(struct json_writer *writer)
{
	json_end_object(writer);

	AUTO_FREE struct json_stream *stream = MOVE_POINTER(writer->stream);
	/* yajl ends a pretty document with a newline. */
	if (stream->style == JSON_STYLE_PRETTY)
		stream->text.count--;
	yajl_gen_free(stream->generator);
	vec_free(&stream->number_text);
	return stream->text;
}

void json_end_document(struct json_writer *writer)
{
	FILE *output = writer->stream->output;
	enum json_style style = writer->stream->style;
	AUTO_VEC(byte_vec) text = json_end_document_in_memory(writer);

	if (style != JSON_STYLE_HTML_SCRIPT)
		vec_push(&text, '\n');
	fwrite(text.items, 1, text.count, output);
}

void json_begin_object(struct json_writer *writer, const char *key)
{
	assert_generated(yajl_gen_map_open(begin_value(writer, key)));
}

void json_end_object(struct json_writer *writer)
{
	assert_generated(yajl_gen_map_close(writer->stream->generator));
}

void json_begin_array(struct json_writer *writer, const char *key)
{
	assert_generated(yajl_gen_array_open(begin_value(writer, key)));
}

void json_end_array(struct json_writer *writer)
{
	assert_generated(yajl_gen_array_close(writer->stream->generator));
}

void json_write_string(struct json_writer *writer, const char *key, const char *text)
{
	AUTO_FREE char *printable =
		string_is_printable_ascii(text) ? nullptr : string_make_printable(text);

	json_write_multiline_string(writer, key, printable ?: text);
}

void json_write_multiline_string(struct json_writer *writer, const char *key, const char *text)
{
	generate_string(begin_value(writer, key), text);
}

void json_write_null(struct json_writer *writer, const char *key)
{
	assert_generated(yajl_gen_null(begin_value(writer, key)));
}

void json_write_boolean(struct json_writer *writer, const char *key, bool value)
{
	assert_generated(yajl_gen_bool(begin_value(writer, key), value));
}

void json_write_u64(struct json_writer *writer, const char *key, uint64_t value)
{
	string_append_u64(&writer->stream->number_text, value);
	write_number(writer, key);
}

void json_write_u32_array(struct json_writer *writer, const char *key, const uint32_t *values,
			  size_t count)
{
	struct json_stream *stream = writer->stream;

	json_begin_array(writer, key);
	for (size_t i = 0; i < count; i++) {
		string_append_u64(&stream->number_text, values[i]);
		/* yajl copies a number's text verbatim, so one call can write all the values. */
		if (stream->style != JSON_STYLE_PRETTY && i + 1 < count)
			vec_push(&stream->number_text, ',');
		else
			write_number(writer, nullptr);
	}
	json_end_array(writer);
}

void json_write_double(struct json_writer *writer, const char *key, double value)
{
	if (!isfinite(value)) {
		json_write_null(writer, key);
		return;
	}
	string_append_format(&writer->stream->number_text, "%.6g", value);
	write_number(writer, key);
}

void json_write_fixed_point(struct json_writer *writer, const char *key, uint64_t significand,
			    unsigned decimal_count)
{
	byte_vec *text = &writer->stream->number_text;

	string_append_u64(text, significand);
	string_append(text, "e-");
	string_append_u64(text, decimal_count);
	write_number(writer, key);
}
