/* Formats raw tracepoint records with the formats that a recording contains. */
#pragma once

#include "base/string_table.h"

/*
 * Returns one unescaped, NUL-terminated string for each of `records`, in order. If the formats in
 * `tracing_data` are corrupt, there are fewer strings. The caller frees the result.
 */
byte_vec tracepoint_format_records(const byte_vec *tracing_data,
				   const struct string_table *records);
