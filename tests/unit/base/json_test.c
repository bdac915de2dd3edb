/* Tests the JSON writer, with json-c as an independent parser and printer. */
#include "base/json.h"

#include <ctype.h>
#include <json.h>
#include <math.h>

#include "support/test.h"

static char *end_document_as_string(struct json_writer *writer)
{
	byte_vec text = json_end_document_in_memory(writer);

	vec_push(&text, '\0');
	return (char *)text.items;
}

static void write_random_members(struct json_writer *writer, bool is_object, unsigned depth,
				 uint64_t *rng_state)
{
	for (size_t remaining = random_get_below(rng_state, 6); remaining > 0; remaining--) {
		AUTO_FREE char *name = xasprintf("key \"%zu\"", remaining);
		const char *key = is_object ? name : nullptr;
		char text[12] = {};

		for (size_t i = 0; i + 1 < sizeof(text); i++)
			text[i] = random_get_below(rng_state, 128);
		switch (random_get_below(rng_state, depth < 4 ? 6 : 4)) {
		case 0:
			json_write_null(writer, key);
			break;
		case 1:
			json_write_u64(writer, key, random_get_u64(rng_state));
			break;
		case 2:
			json_write_boolean(writer, key, remaining % 2);
			break;
		case 3:
			json_write_multiline_string(writer, key, text);
			break;
		case 4:
			json_begin_array(writer, key);
			write_random_members(writer, false, depth + 1, rng_state);
			json_end_array(writer);
			break;
		default:
			json_begin_object(writer, key);
			write_random_members(writer, true, depth + 1, rng_state);
			json_end_object(writer);
		}
	}
}

/* JSON permits either case in \u00XX. yajl writes upper case, and json-c writes lower case. */
static void convert_escapes_to_lower_case(char *text)
{
	for (char *escape = strchr(text, '\\'); escape; escape = strchr(escape + 2, '\\'))
		if (escape[1] == 'u')
			escape[5] = tolower(escape[5]);
}

static void assert_matches_json_c(enum json_style style, int json_c_flags)
{
	uint64_t rng_state = 1;

	for (int iteration = 0; iteration < 300; iteration++) {
		struct json_writer writer = json_begin_document(nullptr, style);

		write_random_members(&writer, true, 0, &rng_state);

		AUTO_FREE char *text = end_document_as_string(&writer);
		json_object *document = json_tokener_parse(text);
		convert_escapes_to_lower_case(text);
		assert_string_equal(
			text, json_object_to_json_string_ext(
				      document, json_c_flags | JSON_C_TO_STRING_NOSLASHESCAPE));
		json_object_put(document);
	}
}

TEST(pretty_style_matches_json_c)
{
	assert_matches_json_c(JSON_STYLE_PRETTY, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

TEST(compact_style_matches_json_c)
{
	assert_matches_json_c(JSON_STYLE_COMPACT, JSON_C_TO_STRING_PLAIN);
}

TEST(html_style_escapes_tags_and_invalid_bytes)
{
	struct json_writer writer = json_begin_document(nullptr, JSON_STYLE_HTML_SCRIPT);

	json_write_string(&writer, "<!--", "</script>\xff\n");

	AUTO_FREE char *text = end_document_as_string(&writer);
	assert_string_equal(text, "{\"\\u003c!--\":\"\\u003c\\/script>\\\\xff\\\\x0a\"}");
}

TEST(numbers_are_valid_json)
{
	struct json_writer writer = json_begin_document(nullptr, JSON_STYLE_COMPACT);

	json_begin_array(&writer, "n");
	json_write_double(&writer, nullptr, 2.0 / 3);
	json_write_double(&writer, nullptr, -1);
	json_write_double(&writer, nullptr, NAN);
	json_write_double(&writer, nullptr, INFINITY);
	json_write_fixed_point(&writer, nullptr, 1234, 6);
	json_write_u32_array(&writer, nullptr, (const uint32_t[]){ 0, UINT32_MAX }, 2);
	json_end_array(&writer);

	AUTO_FREE char *text = end_document_as_string(&writer);
	assert_string_equal(text, "{\"n\":[0.666667,-1,null,null,1234e-6,[0,4294967295]]}");
}

TEST(large_document_is_streamed_completely)
{
	constexpr size_t VALUE_COUNT = 50000;
	AUTO_FREE char *text = nullptr;
	size_t size = 0;
	FILE *output = open_memstream(&text, &size);
	struct json_writer writer = json_begin_document(output, JSON_STYLE_COMPACT);

	json_begin_array(&writer, "values");
	for (size_t i = 0; i < VALUE_COUNT; i++)
		json_write_u64(&writer, nullptr, i);
	json_end_array(&writer);
	fflush(output);
	assert_true(size > 0);
	json_end_document(&writer);
	fclose(output);

	json_object *document = json_tokener_parse(text);
	json_object *values = json_object_object_get(document, "values");
	assert_int_equal(json_object_array_length(values), VALUE_COUNT);
	for (size_t i = 0; i < VALUE_COUNT; i++)
		assert_int_equal(json_object_get_uint64(json_object_array_get_idx(values, i)), i);
	json_object_put(document);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pretty_style_matches_json_c),
		cmocka_unit_test(compact_style_matches_json_c),
		cmocka_unit_test(html_style_escapes_tags_and_invalid_bytes),
		cmocka_unit_test(numbers_are_valid_json),
		cmocka_unit_test(large_document_is_streamed_completely),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
