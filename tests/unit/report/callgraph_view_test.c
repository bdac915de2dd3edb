/* Tests the text of the call graph. */
#include "report/callgraph_view.h"

#include "support/profiles.h"
#include "support/test.h"
#include "unit/report/graph_fixture.h"

#define BLOCK_SEPARATOR \
	"-------------------------------------------------------------------------------\n"

TEST(block_counts_recursive_call_once)
{
	AUTO_PROFILE struct profile *profile = create_recursive_profile();
	AUTO_FREE char *text = render_graph(callgraph_print, profile, (struct graph_options){});

	assert_non_null(strstr(text, BLOCK_SEPARATOR
			       "  5        38.4615  17.7-64.5   program                  odd\n"
			       "  8        61.5385  35.5-82.3   program                  main\n"
			       "3        30.0000  10.8-60.3   program                  even\n"
			       "  5        62.5000  30.6-86.3   program                  odd\n"
			       "  3        37.5000  13.7-69.4   program                  even "
			       "[self]\n" BLOCK_SEPARATOR));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(block_counts_recursive_call_once),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
