/* Tests the importer of `perf script` text. */
#include "support/importers.h"
#include "support/test.h"

constexpr char SCRIPT_TEXT[] = "# hostname : box\n"
			       "Web Content 2  10/11  [003] K 5.000002:  250 cpu-clock:u: \n"
			       "\tffffffff81000010 read+0x10 ([kernel.kallsyms])\n"
			       "\t    1234 inner+0x4 (inlined)\n"
			       "\t    1234 A::operator()(int, char) const+0x34 (/a b (deleted))\n"
			       "  a.cc:7\n"
			       "\t    7f00 Lgrüß;::run (/tmp/perf-10.map)\n"
			       "\n"
			       "   dd 12 6.5: 250 cpu-clock:u:  abc add+0x1 (/bin/dd)\n"
			       "dd 12 [000] 7.0: sched:sched_switch: prev_comm=dd ==> next_pid=0\n"
			       "\t99 [unknown] ([unknown])\n";
constexpr char EXPECTED_FOLDED_TEXT[] =
	"dd;add 1\n"
	"Web Content 2;Lgrüß:::run_[j];A::operator()(int, char) const;inner;read_[k] 1\n";

TEST(import_preserves_every_field)
{
	AUTO_PROFILE struct profile *profile =
		import_valid_profile(perf_script_import, SCRIPT_TEXT, strlen(SCRIPT_TEXT));
	const struct profile_thread *thread = &profile->threads.items[profile->samples.thread[0]];
	uint32_t caller =
		profile->nodes.items[profile->nodes.items[profile->samples.stack[0]].parent]
			.location;
	size_t frame_count;

	assert_string_equal(profile->header[HEADER_HOST], "box");
	assert_true(thread->pid == 10 && thread->tid == 11 && profile->samples.cpu[0] == 3);
	assert_true(profile->samples.timestamp_ns[0] == 5000002000 &&
		    profile->samples.weight[0] == 250);
	assert_string_equal(profile->events.items[1].name, "sched:sched_switch");
	assert_int_equal(profile->locations.items[caller].offset, 0x1234);
	assert_int_equal(profile_symbols_get_containing_function(profile->symbols, caller)->start,
			 0x1200);
	assert_int_equal(profile_symbols_get_frames(profile->symbols, caller, &frame_count)[1].line,
			 7);
	assert_string_equal(profile->images.items[profile->locations.items[caller].image].path,
			    "/a b (deleted)");
	assert_import_folds_to(perf_script_import, SCRIPT_TEXT, strlen(SCRIPT_TEXT),
			       EXPECTED_FOLDED_TEXT);
}

TEST(frames_without_sample_boundaries_are_rejected)
{
	const char text[] = " 12 f (/a)\n";

	assert_import_fails(perf_script_import, text, strlen(text), "time field");
}

TEST(mutated_input_gives_error_or_valid_profile)
{
	assert_import_tolerates_mutations(perf_script_import, SCRIPT_TEXT, strlen(SCRIPT_TEXT));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(import_preserves_every_field),
		cmocka_unit_test(frames_without_sample_boundaries_are_rejected),
		cmocka_unit_test(mutated_input_gives_error_or_valid_profile),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
