/* The --limit option, which bounds the number of rows in a table. */
#pragma once

#include <unistd.h>

#include "base/util.h"

constexpr uint64_t ROW_LIMIT_UNSET = UINT64_MAX;

constexpr size_t TERMINAL_ROW_LIMIT = 30;

// clang-format off
#define ROW_LIMIT_OPTION(target) \
	OPTION_NUMBER("limit", 0, "N", "Show N rows, or all for 0 (default: 30 on a terminal, else all)", \
	  (target), .max = UINT32_MAX)
// clang-format on

/* Returns the number of rows to print for the value of --limit. SIZE_MAX means all rows. */
static inline size_t row_limit_resolve(uint64_t requested_limit, bool is_table_on_stdout)
{
	if (requested_limit != ROW_LIMIT_UNSET)
		return requested_limit ?: SIZE_MAX;
	return is_table_on_stdout && isatty(STDOUT_FILENO) ? TERMINAL_ROW_LIMIT : SIZE_MAX;
}
