/* The profile and the renderer that the tests of the call graph and the call tree share. */
#pragma once

#include "report/tree_view.h"
#include "support/profiles.h"

static inline struct profile *create_recursive_profile(void)
{
	struct profile *profile = test_profile_create();

	test_profile_add_samples(
		profile, "a",
		test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main even odd even odd"),
		5, 1);
	test_profile_add_samples(
		profile, "a", test_profile_add_stack(profile, STACK_TERMINATION_ROOT, "main even"),
		3, 1);
	test_profile_add_samples(profile, "a",
				 test_profile_add_stack(profile, STACK_TERMINATION_NO_RULE, "odd"),
				 2, 1);
	return profile;
}

typedef void graph_print_fn(FILE *out, const struct profile *profile,
			    const struct stack_weights *weights,
			    const struct display_symbol_table *symbols,
			    const struct graph_options *options);

/* Returns the output of `print`, which the caller frees. */
static inline char *render_graph(graph_print_fn *print, const struct profile *profile,
				 struct graph_options options)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_NORMAL);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	stack_weights_add(&weights, profile);
	print(out, profile, &weights, &symbols, &options);
	fclose(out);
	return text;
}
