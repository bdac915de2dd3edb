/* Tests grouped totals against a reference that counts each stack. */
#include "analysis/groups.h"

#include "support/profiles.h"
#include "support/test.h"

constexpr size_t NAME_COUNT = 4;
constexpr size_t COMM_COUNT = 3;
constexpr size_t ROUND_COUNT = 50;
constexpr size_t STACKS_PER_ROUND = 30;

struct expected_counts {
	uint64_t self[COMM_COUNT][NAME_COUNT], total[COMM_COUNT][NAME_COUNT];
};

/* With so few names, most stacks are recursive. Some calls are inlined. */
static void add_random_stack(struct profile *profile, uint64_t *rng_state,
			     struct expected_counts *expected)
{
	size_t comm = random_get_below(rng_state, COMM_COUNT),
	       sample_count = 1 + random_get_below(rng_state, 5), name = 0;
	bool is_on_stack[NAME_COUNT] = {};
	char frames_text[32] = {}, *end = frames_text;

	for (size_t depth = 1 + random_get_below(rng_state, 8); depth--;) {
		name = random_get_below(rng_state, NAME_COUNT);
		is_on_stack[name] = true;
		*end++ = 'a' + name;
		if (depth)
			*end++ = depth % 2 && random_get_below(rng_state, 2) ? '/' : ' ';
	}
	test_profile_add_samples(
		profile, (char[]){ 'a' + comm, 0 },
		test_profile_add_stack(profile, STACK_TERMINATION_ROOT, frames_text), sample_count,
		1);
	expected->self[comm][name] += sample_count;
	for (name = 0; name < NAME_COUNT; name++)
		expected->total[comm][name] += is_on_stack[name] ? sample_count : 0;
}

static void assert_rows_equal(const struct profile *profile, const struct expected_counts *expected)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_NONE);
	struct group_source source = { .profile = profile,
				       .weights = &weights,
				       .symbols = &symbols };
	uint64_t detail_sample_count = 0;

	stack_weights_add(&weights, profile);

	AUTO_GROUP_TABLE group_table rows =
		group_table_create(&source, &(struct grouping){ .key_mask = BIT(GROUP_KEY_COMM) |
									    BIT(GROUP_KEY_SYMBOL),
								.with_details = true });
	vec_foreach(row, &rows) {
		int comm = *group_key_get_value(&source, &row->member, GROUP_KEY_COMM).text - 'a';
		int name = *group_key_get_value(&source, &row->member, GROUP_KEY_SYMBOL).text - 'a';

		assert_int_equal(row->self.sample_count, expected->self[comm][name]);
		assert_int_equal(row->total.sample_count, expected->total[comm][name]);
		vec_foreach(detail, &row->details)
			detail_sample_count += detail->self.sample_count;
	}
	assert_int_equal(detail_sample_count, weights.total.sample_count);
}

TEST(rows_of_random_stacks_match_reference_counts)
{
	for (uint64_t round = 1; round <= ROUND_COUNT; round++) {
		AUTO_PROFILE struct profile *profile = test_profile_create();
		struct expected_counts expected = {};
		uint64_t rng_state = round;

		for (size_t stack = 0; stack < STACKS_PER_ROUND; stack++)
			add_random_stack(profile, &rng_state, &expected);
		assert_rows_equal(profile, &expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_of_random_stacks_match_reference_counts),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
