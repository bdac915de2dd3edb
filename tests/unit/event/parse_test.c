/* Tests the parsing of event specifications. */
#include "event/parse.h"

#include "support/test.h"

static struct perf_event_attr parse_single_event(const char *text)
{
	AUTO(event_specs_free) event_spec_vec specs = {};

	assert_ok(event_specs_parse(text, &specs));
	assert_int_equal(specs.count, 1);
	return specs.items[0].attr;
}

TEST(perf_syntax_sets_type_config_modifiers_and_period)
{
	assert_int_equal(parse_single_event("instructions").config, PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(parse_single_event("LLC-store-misses").config, 0x10102);
	assert_int_equal(parse_single_event("r1a8").type, PERF_TYPE_RAW);
	assert_int_equal(parse_single_event("r1a8:u").config, 0x1a8);
	assert_true(parse_single_event("cycles:u").exclude_kernel);
	assert_false(parse_single_event("cycles:u").exclude_user);
	assert_int_equal(parse_single_event("cycles:kpp").precise_ip, 2);
	assert_int_equal(parse_single_event("software/config=2,period=7/u").config,
			 PERF_COUNT_SW_PAGE_FAULTS);
	assert_int_equal(parse_single_event("page-faults/period=7/").sample_period, 7);
}

TEST(oprofile_syntax_sets_generic_event_period_and_modes)
{
	struct perf_event_attr attr = parse_single_event("CPU_CLK_UNHALTED:100000:0:0:1");

	assert_int_equal(attr.type, PERF_TYPE_HARDWARE);
	assert_int_equal(attr.config, PERF_COUNT_HW_CPU_CYCLES);
	assert_int_equal(attr.sample_period, 100000);
	assert_true(attr.exclude_kernel);
	assert_false(attr.exclude_user);
}

TEST(list_is_split_at_commas_outside_pmu_terms)
{
	AUTO(event_specs_free) event_spec_vec specs = {};

	assert_ok(event_specs_parse("{cs,faults/period=2,name=x/},cycles", &specs));
	assert_int_equal(specs.count, 3);
	assert_string_equal(specs.items[1].name, "faults/period=2,name=x/");
}

TEST(invalid_specification_is_rejected_with_its_cause)
{
	AUTO(event_specs_free) event_spec_vec specs = {};

	assert_error(event_specs_parse("nowhere/x/", &specs), "no PMU named nowhere");
	assert_error(event_specs_parse("software/bogus=1/", &specs),
		     "no event or term named bogus");
	assert_error(event_specs_parse("software/config=1/x", &specs), "invalid PMU event syntax");
	assert_error(event_specs_parse("cycles:12x", &specs), "invalid sample period '12x'");
	assert_error(event_specs_parse(",", &specs), "expected an event name");
	assert_int_equal(specs.count, 0);
}

TEST(random_token_sequence_yields_events_or_an_error)
{
	static const char *const tokens[] = { "cs", "software", "/", ":",      ",",    "=",
					      "1",  "u",	"{", "config", "TIMER" };
	uint64_t seed = 2;
	size_t accepted_count = 0;

	for (int iteration = 0; iteration < 300; iteration++) {
		AUTO(event_specs_free) event_spec_vec specs = {};
		char text[80];
		char *text_end = text;

		for (size_t token_count = 1 + random_get_below(&seed, 6); token_count;
		     token_count--)
			text_end = stpcpy(text_end,
					  tokens[random_get_below(&seed, ARRAY_SIZE(tokens))]);

		struct error *error = event_specs_parse(text, &specs);
		assert_true(error || specs.count);
		if (!error)
			accepted_count++;
		error_free(error);
	}
	assert_true(accepted_count > 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(perf_syntax_sets_type_config_modifiers_and_period),
		cmocka_unit_test(oprofile_syntax_sets_generic_event_period_and_modes),
		cmocka_unit_test(list_is_split_at_commas_outside_pmu_terms),
		cmocka_unit_test(invalid_specification_is_rejected_with_its_cause),
		cmocka_unit_test(random_token_sequence_yields_events_or_an_error),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
