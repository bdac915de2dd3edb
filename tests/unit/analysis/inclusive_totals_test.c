/* Tests the preorder of stacks and the sums of outermost subtrees. */
#include "analysis/inclusive_totals.h"

#include "support/test.h"

static const struct stack_node nodes[] = {
	[STACK_ROOT_COUNT] = { .parent = STACK_TERMINATION_ROOT },
	{ .parent = STACK_ROOT_COUNT },
	{ .parent = STACK_ROOT_COUNT },
	{ .parent = STACK_ROOT_COUNT + 1 },
};
enum { MAIN = STACK_ROOT_COUNT, FIRST_CHILD, SECOND_CHILD, GRANDCHILD };

TEST(nested_subtree_counts_once_and_sibling_counts_again)
{
	AUTO_STACK_PREORDER struct stack_preorder preorder =
		stack_preorder_create(nodes, ARRAY_SIZE(nodes));
	const uint32_t expected_order[] = { MAIN, FIRST_CHILD, GRANDCHILD, SECOND_CHILD };
	struct inclusive_totals sum = {};

	stack_preorder_add_stack(&preorder, FIRST_CHILD, (struct sample_totals){ 1, 1 });
	stack_preorder_add_stack(&preorder, SECOND_CHILD, (struct sample_totals){ 2, 2 });
	stack_preorder_add_stack(&preorder, GRANDCHILD, (struct sample_totals){ 4, 4 });
	stack_preorder_sort(&preorder);
	assert_int_equal(preorder.order.count, ARRAY_SIZE(expected_order));
	assert_memory_equal(preorder.order.items, expected_order, sizeof(expected_order));
	inclusive_totals_add(&sum, &preorder.subtrees[FIRST_CHILD]);
	inclusive_totals_add(&sum, &preorder.subtrees[GRANDCHILD]);
	assert_int_equal(sum.total.sample_count, 5);
	inclusive_totals_add(&sum, &preorder.subtrees[SECOND_CHILD]);
	assert_int_equal(sum.total.sample_count, 7);
}

TEST(cleared_preorder_contains_only_new_stacks)
{
	AUTO_STACK_PREORDER struct stack_preorder preorder =
		stack_preorder_create(nodes, ARRAY_SIZE(nodes));

	stack_preorder_add_stack(&preorder, GRANDCHILD, (struct sample_totals){ 4, 4 });
	stack_preorder_sort(&preorder);
	stack_preorder_clear(&preorder);
	stack_preorder_add_stack(&preorder, SECOND_CHILD, (struct sample_totals){ 2, 2 });
	stack_preorder_sort(&preorder);
	assert_int_equal(preorder.order.count, 2);
	assert_int_equal(preorder.subtrees[MAIN].total.sample_count, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nested_subtree_counts_once_and_sibling_counts_again),
		cmocka_unit_test(cleared_preorder_contains_only_new_stacks),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
