/* Tests the parsing of durations and sizes in option tables. */
#include "cmd/options.h"

#include "support/test.h"

/* Parses "--value TEXT" with a table that holds only `spec`. */
static void parse_option(struct option_spec spec, const char *text)
{
	const struct command command = { .name = "test", .summary = "Test", .examples = "" };
	const struct option_spec specs[] = { spec, {} };
	char *argv[] = { "test", "--value", (char *)text, nullptr };

	options_parse(&command, specs, ARRAY_SIZE(argv) - 1, argv);
}

static uint64_t parse_duration(const char *text, uint64_t default_unit)
{
	uint64_t duration_ns = 0;

	parse_option((struct option_spec)OPTION_DURATION("value", 0, "TIME", "", &duration_ns,
							 .default_unit = default_unit,
							 .minus_one_value = UINT64_MAX),
		     text);
	return duration_ns;
}

static uint64_t parse_size(const char *text, uint64_t default_unit)
{
	uint64_t size_bytes = 0;

	parse_option((struct option_spec)OPTION_SIZE("value", 0, "SIZE", "", &size_bytes,
						     .default_unit = default_unit),
		     text);
	return size_bytes;
}

TEST(value_without_suffix_is_in_seconds_or_bytes)
{
	assert_int_equal(parse_duration("2.5", 0), 2500 * NS_PER_MS);
	assert_int_equal(parse_size("4097", 0), 4097);
}

TEST(value_without_suffix_uses_default_unit)
{
	assert_int_equal(parse_duration("2.5", NS_PER_MS), 2500 * NS_PER_US);
	assert_int_equal(parse_size("8", 4 * KIB), 32 * KIB);
}

TEST(suffix_overrides_default_unit)
{
	assert_int_equal(parse_duration("2s", NS_PER_MS), 2 * NS_PER_S);
	assert_int_equal(parse_size("8k", 4 * KIB), 8 * KIB);
	assert_int_equal(parse_size("100B", 4 * KIB), 100);
}

TEST(minus_one_stores_configured_value)
{
	assert_int_equal(parse_duration("-1", NS_PER_MS), UINT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(value_without_suffix_is_in_seconds_or_bytes),
		cmocka_unit_test(value_without_suffix_uses_default_unit),
		cmocka_unit_test(suffix_overrides_default_unit),
		cmocka_unit_test(minus_one_stores_configured_value),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
