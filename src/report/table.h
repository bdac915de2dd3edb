/* Lays out text in columns. Cells may contain any bytes, as they are escaped. */
#pragma once

#include <stdio.h>

#include "base/vec.h"

enum text_style { TEXT_STYLE_PLAIN, TEXT_STYLE_BOLD, TEXT_STYLE_DIM };

struct table_column {
	/* If the first column's title is nullptr, the table has no heading. */
	const char *title;
	bool align_right;
	/* The style applies only on a terminal, and only if NO_COLOR is not set. */
	enum text_style style;
};

struct table {
	const struct table_column *columns;
	size_t column_count;
	VEC(char *) cells;
};

struct table table_create(const struct table_column *columns, size_t column_count);
/* Appends a cell. Cells fill the rows from left to right. */
void table_add_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_add_empty_cell(struct table *table);
/* Prints the table in aligned columns and frees its cells. */
void table_finish(struct table *table, FILE *out);
/*
 * Prints the table with `separator`, which must not be empty, between cells, and frees its cells.
 * As in perf, a separator inside a cell is replaced by dots.
 */
void table_finish_separated(struct table *table, const char *separator, FILE *out);
