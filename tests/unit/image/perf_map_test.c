/* Tests the incremental reading of perf maps, and which maps are trusted. */
#include <unistd.h>

#include "unit/symbolize/symbol_list_fixture.h"

static void append_and_refresh(struct resolver_fixture *fixture, const char *text)
{
	resolver_fixture_append_to_file(fixture, "list", text);
	resolver_refresh(fixture->resolver);
}

static void refresh_reads_created_and_appended_lines(void **state)
{
	resolver_fixture_open_image(*state, IMAGE_JIT, "list", RESOLVE_LINES);
	assert_status(state, 0x100, SYMBOL_STATUS_BINARY_MISSING);
	append_and_refresh(*state, "start size name\n0x100 0x20 hot loop\r\n\n200 10 ha");
	assert_name(state, 0x11f, "hot loop");
	assert_status(state, 0x120, SYMBOL_STATUS_BINARY_MISSING);
	assert_status(state, 0x200, SYMBOL_STATUS_BINARY_MISSING);
	append_and_refresh(*state, "lf\nF0 18 newer\n");
	assert_name(state, 0x200, "half");
	assert_name(state, 0x107, "newer");
	assert_name(state, 0x108, "hot loop");
}

static void perf_map_with_wrong_owner_is_ignored(void **state)
{
	struct resolver_fixture *fixture = *state;

	open_list(state, IMAGE_JIT, "100 10 f\n");
	if (geteuid() == 0)
		temp_directory_run_command(fixture->directory, "chown 1 list");
	fixture->image->jit.owner_uid = geteuid() + 2;
	assert_status(state, 0x100, SYMBOL_STATUS_BINARY_MISSING);
	fixture->image->jit.owner_uid = ANY_OWNER_UID;
	resolver_refresh(fixture->resolver);
	assert_name(state, 0x100, "f");
}

static void perf_map_older_than_process_is_ignored(void **state)
{
	struct resolver_fixture *fixture = *state;

	open_list(state, IMAGE_JIT, "100 10 f\n");
	temp_directory_run_command(fixture->directory, "touch -d @1000 list");
	fixture->image->jit.process_start_realtime_ns = 1001 * NS_PER_S;
	assert_status(state, 0x100, SYMBOL_STATUS_BINARY_MISSING);
}

static void later_line_overrides_earlier_line(void **state)
{
	constexpr unsigned ADDRESS_COUNT = 512;
	unsigned expected_ids[ADDRESS_COUNT] = {};
	uint64_t rng_state = 2;

	open_list(state, IMAGE_JIT, "");
	for (unsigned id = 1; id <= 400; id++) {
		unsigned start = random_get_below(&rng_state, ADDRESS_COUNT - 32),
			 size = random_get_below(&rng_state, 32);
		AUTO_FREE char *line = xasprintf("%#x %x %u\n", start, size, id);

		resolver_fixture_append_to_file(*state, "list", line);
		for (unsigned i = 0; i < size; i++)
			expected_ids[start + i] = id;
		if (random_get_below(&rng_state, 4))
			continue;
		append_and_refresh(*state, "");
		for (unsigned address = 0; address < ADDRESS_COUNT; address++)
			assert_int_equal(strtol(symbol_info_get_outermost_name(
							resolver_fixture_look_up(*state, address)),
						nullptr, 10),
					 expected_ids[address]);
	}
}

static void malformed_map_yields_only_symbols_that_contain_the_address(void **state)
{
	assert_malformed_list_is_safe(state, IMAGE_JIT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RESOLVER_TEST(refresh_reads_created_and_appended_lines),
		RESOLVER_TEST(perf_map_with_wrong_owner_is_ignored),
		RESOLVER_TEST(perf_map_older_than_process_is_ignored),
		RESOLVER_TEST(later_line_overrides_earlier_line),
		RESOLVER_TEST(malformed_map_yields_only_symbols_that_contain_the_address),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
