/*
 * Finds the sampled address among the other fields of a `perf script` line. perf does not label
 * most fields, but it right-aligns each number in a column of a fixed width.
 */
#pragma once

#include "base/string_view.h"

/* Returns the width of `word` in `line`, including the spaces before it. */
size_t perf_script_get_column_width(struct string_view line, struct string_view word);

/*
 * Returns `line` without the fields that follow a sample's frames: registers, branches, instruction
 * bytes, the physical address, page sizes and IPC.
 */
struct string_view perf_script_remove_trailing_fields(struct string_view line);

/*
 * Returns the part of `fields`, which is a suffix of `line`, from the sampled address on. The
 * result is empty if no address is aligned as perf aligns it.
 */
struct string_view perf_script_find_aligned_frame(struct string_view line,
						  struct string_view fields);

/* Returns the part of `line` before its first address or weight column. */
struct string_view perf_script_get_text_before_addresses(struct string_view line);
