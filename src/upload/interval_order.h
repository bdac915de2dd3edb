/*
 * The order in which the intervals of a spool directory were created. It is the order of their
 * names, unless the real-time clock was set back. The file `.order` then lists the intervals that
 * precede the step, oldest first, and all unlisted intervals are newer.
 */
#pragma once

#include "base/file.h"

/* Sorts `names`, which are in lexical order, into creation order. */
void interval_order_sort(int directory_fd, string_vec *names);

/*
 * Makes `new_name` follow all `existing_names`, which are in lexical order and are sorted as a side
 * effect. Call it before creating that interval.
 */
[[nodiscard]] struct error *interval_order_append(int directory_fd, string_vec *existing_names,
						  const char *new_name);
