/* Removes the samples that the filter options exclude, before any view reads the profile. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* The unparsed option values, or nullptr for an absent one. A sample must match all of them. */
struct filter {
	const char *time, *pids, *tids, *cpus;
	/* Lists of names and globs. `dsos` is matched against the leaf's image. */
	const char *comms, *dsos;
	/* Lists of names and globs that are matched against the leaf's symbol. */
	const char *symbols, *excluded_symbols;
	bool symbols_are_mangled;
	/* Regular expressions that are matched against the symbol of every frame. */
	const char *focus, *ignore;
	/* A nullptr-terminated array. A program selects its processes, and a library its leaves. */
	char *const *images;
	bool on_cpu;
	/* Whether the leaf must be in the thread's own program. */
	bool exclude_dependent;
};

bool filter_is_set(const struct filter *filter);
bool filter_needs_callers(const struct filter *filter);

/*
 * Removes the samples of `profile` that do not match `filter`, and adds them to each event's
 * `filtered` totals. A wait is clipped to the time ranges. Unless `retained_rows` is nullptr, it
 * receives the original index of each remaining row, which is valid for a profile without waits.
 * Fails if an option is malformed or does not apply to the profile.
 */
[[nodiscard]] struct error *filter_apply(const struct filter *filter, struct profile *profile,
					 u64_vec *retained_rows);
