/* Profiles of any builds, reduced to self weights by name so that they can be compared. */
#pragma once

#include "analysis/diff.h"
#include "analysis/display_symbols.h"

struct named_run {
	enum diff_side side;
	VEC(struct sample_totals) totals_by_name;
	/* The sum of the squared sample weights. */
	double sum_of_squares;
};

/* A zeroed set is empty. */
struct run_set {
	/* The id of a name is the id of its row in the diff. */
	struct string_table names;
	VEC(struct named_run) runs;
	/* This is "seconds", "samples" or the event's name. */
	const char *unit;
	/* If the runs have different units, `unit` is "samples". */
	bool has_mixed_units;
	struct string_table strings;
};

/*
 * Returns the name of `symbol` without the parts that differ between builds: addresses and the
 * suffixes of compiler clones. The caller frees it.
 */
char *normalize_symbol_name(const struct profile *profile, struct display_symbol symbol);

/* Adds a run. `weights` must have samples. `set` retains no pointer to the arguments. */
void run_set_add(struct run_set *set, enum diff_side side, const struct profile *profile,
		 const struct stack_weights *weights);
struct diff run_set_compare(const struct run_set *set);
void run_set_free(struct run_set *set);
#define AUTO_RUN_SET AUTO(run_set_free)
