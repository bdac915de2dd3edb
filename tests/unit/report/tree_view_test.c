/* Tests the rows and the indentation of the call tree. */
#include "report/tree_view.h"

#include <json.h>

#include "analysis/tree_rows.h"
#include "base/string.h"
#include "support/profiles.h"
#include "support/test.h"
#include "unit/report/graph_fixture.h"

/* Asserts that `expected` lists the rows of the tree, each as "DEPTH NAME SAMPLES,". */
static void assert_tree_rows(struct graph_options options, const char *expected)
{
	AUTO_PROFILE struct profile *profile = create_recursive_profile();
	AUTO_VEC(byte_vec) outline = {};

	options.json = true;

	AUTO_FREE char *text = render_graph(tree_print, profile, options);
	json_object *document = json_tokener_parse(text);
	json_object *rows = json_object_object_get(document, "tree");
	for (size_t index = 0; index < json_object_array_length(rows); index++) {
		json_object *row = json_object_array_get_idx(rows, index);

		string_append_format(&outline, "%d %s %d,",
				     json_object_get_int(json_object_object_get(row, "depth")),
				     json_object_get_string(json_object_object_get(row, "symbol")),
				     json_object_get_int(json_object_object_get(row, "total")));
	}
	json_object_put(document);
	vec_push(&outline, '\0');
	assert_string_equal((char *)outline.items, expected);
}

TEST(top_down_tree_has_truncation_root)
{
	assert_tree_rows((struct graph_options){}, "0 main 8,1 even 8,2 odd 5,3 even 5,4 odd 5,"
						   "0 [truncated: no unwind rule] 2,1 odd 2,");
}

TEST(inverted_tree_ends_in_truncation_frame)
{
	assert_tree_rows(
		(struct graph_options){ .inverted = true },
		"0 odd 7,1 even 5,2 odd 5,3 even 5,4 main 5,1 [truncated: no unwind rule] 2,"
		"0 even 3,1 main 3,");
}

TEST(threshold_hides_small_rows)
{
	assert_tree_rows((struct graph_options){ .threshold = 0.6 }, "0 main 8,1 even 8,");
}

TEST(limit_bounds_row_count)
{
	assert_tree_rows((struct graph_options){ .limit = 1 }, "0 main 8,");
}

TEST(visible_symbols_select_samples_by_leaf)
{
	assert_tree_rows((struct graph_options){ .is_symbol_visible = (bool[16]){ [2] = true } },
			 "0 main 3,1 even 3,");
}

TEST(deep_stack_has_bounded_line_length)
{
	constexpr int DEPTH = 100000;
	AUTO_PROFILE struct profile *profile = test_profile_create();
	uint32_t stack = test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "f"),
		 location = profile->nodes.items[stack].location;

	for (int depth = 1; depth < DEPTH; depth++)
		stack = profile_intern_node(profile, stack, location);
	test_profile_add_samples(profile, "a", stack, 1, 1);

	AUTO_FREE char *top_down_text = render_graph(tree_print, profile, (struct graph_options){});
	assert_in_range(strlen(top_down_text), DEPTH, 150 * DEPTH);
	assert_non_null(strstr(top_down_text, " +99968 f\n"));

	AUTO_FREE char *inverted_text =
		render_graph(tree_print, profile, (struct graph_options){ .inverted = true });
	assert_in_range(strlen(inverted_text), MAX_INVERTED_DEPTH, 150 * MAX_INVERTED_DEPTH);
	assert_true(string_ends_with(inverted_text, "f [more callers]\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(top_down_tree_has_truncation_root),
		cmocka_unit_test(inverted_tree_ends_in_truncation_frame),
		cmocka_unit_test(threshold_hides_small_rows),
		cmocka_unit_test(limit_bounds_row_count),
		cmocka_unit_test(visible_symbols_select_samples_by_leaf),
		cmocka_unit_test(deep_stack_has_bounded_line_length),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
