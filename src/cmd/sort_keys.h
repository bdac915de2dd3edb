/* The keys of `report --sort` and `--merge`. */
#pragma once

#include "analysis/groups.h"
#include "base/error.h"

#define SORT_KEY_NAMES                                                                        \
	"comm, pid, tid, cpu, dso, symbol, srcline, srcfile, address, event, sample, image, " \
	"app-name, debug, vma"

/*
 * Adds the comma-separated keys in `list`, which may be nullptr, to `grouping`. As in opreport, the
 * keys also set the row order if rows are functions, which is the case if `by_function` is set or
 * `list` has an ordering-only key.
 */
[[nodiscard]] struct error *sort_keys_parse(struct grouping *grouping, const char *list,
					    bool by_function);

/* Removes from `grouping` the keys of opreport's --merge `list`, which may be nullptr. */
[[nodiscard]] struct error *sort_keys_merge(struct grouping *grouping, const char *list);
