/* Reduces profiles to self weights by normalized name, and converts them to one unit. */
#include "analysis/run_set.h"

#include "analysis/flat.h"
#include "analysis/programs.h"
#include "base/string.h"

char *normalize_symbol_name(const struct profile *profile, struct display_symbol symbol)
{
	static const char *const clone_suffixes[] = { " [clone ", ".isra.", ".constprop.",
						      ".part.",	  ".llvm.", ".lto_priv." };
	const char *address = strstr(symbol.name, "+0x") ?: strstr(symbol.name, " 0x");

	if (*symbol.name == '[' && address) {
		if (*address == '+' &&
		    profile_image_is_program(&profile->images.items[symbol.image]))
			return xstrdup("[program]");
		return xasprintf("%.*s]", (int)(address - symbol.name), symbol.name);
	}

	char *name = xstrdup(symbol.name);
	for (size_t index = 0; index < ARRAY_SIZE(clone_suffixes); index++) {
		char *suffix = strstr(name, clone_suffixes[index]);

		if (suffix && suffix > name)
			*suffix = '\0';
	}
	return name;
}

static void update_unit(struct run_set *set, const struct profile_event *event,
			struct sample_totals total)
{
	const char *unit = total.weight ? event->name : "samples";

	if (total.weight && (event->flags & PROFILE_EVENT_FLAG_TIME))
		unit = "seconds";
	if (set->unit && strcmp(set->unit, unit) != 0)
		set->has_mixed_units = true;
	if (set->has_mixed_units)
		unit = "samples";
	set->unit = string_table_get(&set->strings, string_table_intern(&set->strings, unit));
}

void run_set_add(struct run_set *set, enum diff_side side, const struct profile *profile,
		 const struct stack_weights *weights)
{
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_SMART);
	AUTO_VEC(flat_table) rows = flat_table_create(profile, weights, &symbols);
	struct named_run run = { .side = side, .sum_of_squares = weights->sum_of_squares };

	for (size_t index = 0; index < rows.count; index++) {
		if (!rows.items[index].self.sample_count)
			continue;

		AUTO_FREE char *name = normalize_symbol_name(profile, rows.items[index].symbol);
		size_t id = string_table_intern(&set->names, name);

		vec_grow_zeroed(&run.totals_by_name, id + 1);
		sample_totals_add(&run.totals_by_name.items[id], rows.items[index].self);
	}
	vec_push(&set->runs, run);
	update_unit(set, &profile->events.items[weights->event], weights->total);
}

static struct diff_run convert_run(const struct named_run *run, const char *unit)
{
	bool is_sample_unit = strcmp(unit, "samples") == 0;
	double scale = strcmp(unit, "seconds") == 0 ? 1.0 / NS_PER_S : 1, weight = 0;
	struct diff_run result = { .side = run->side };

	vec_foreach(totals, &run->totals_by_name) {
		vec_push(&result.amounts,
			 scale * (is_sample_unit ? totals->sample_count : totals->weight));
		weight += totals->weight;
	}
	result.amount_per_sample = is_sample_unit ? 1 : scale * run->sum_of_squares / weight;
	return result;
}

struct diff run_set_compare(const struct run_set *set)
{
	AUTO_VEC(VEC(struct diff_run)) runs = {};

	vec_foreach(run, &set->runs)
		vec_push(&runs, convert_run(run, set->unit));

	struct diff diff = diff_create(runs.items, runs.count, string_table_get_count(&set->names));
	vec_foreach(run, &runs)
		vec_free(&run->amounts);
	return diff;
}

void run_set_free(struct run_set *set)
{
	vec_foreach(run, &set->runs)
		vec_free(&run->totals_by_name);
	vec_free(&set->runs);
	string_table_free(&set->names);
	string_table_free(&set->strings);
}
