/* Lays out text in aligned or separated columns. */
#include "report/table.h"

#include <unistd.h>

#include "base/string.h"

constexpr int COLUMN_GAP = 2;

struct table table_create(const struct table_column *columns, size_t column_count)
{
	struct table table = { .columns = columns, .column_count = column_count };

	for (size_t column = 0; column < column_count && columns[0].title; column++)
		table_add_cell(&table, "%s", columns[column].title);
	return table;
}

void table_add_cell(struct table *table, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	vec_push(&table->cells, string_make_printable(text));
}

void table_add_empty_cell(struct table *table)
{
	vec_push(&table->cells, xstrdup(""));
}

static bool supports_color(FILE *out)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fileno(out)) && !(no_color && *no_color) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

static void print_styled(FILE *out, const char *text, enum text_style style)
{
	if (style == TEXT_STYLE_PLAIN)
		fputs(text, out);
	else
		fprintf(out, "\033[%cm%s\033[m", style == TEXT_STYLE_BOLD ? '1' : '2', text);
}

static void print_row(const struct table *table, size_t row, const int *widths, bool use_color,
		      FILE *out)
{
	bool is_heading = !row && table->columns[0].title;
	/* Spaces are deferred until the next text, so that no line has trailing spaces. */
	int pending_spaces = 0;

	for (size_t index = 0; index < table->column_count; index++, pending_spaces += COLUMN_GAP) {
		const struct table_column *column = &table->columns[index];
		const char *text = table->cells.items[row * table->column_count + index];
		enum text_style style = is_heading ? TEXT_STYLE_BOLD : column->style;
		int padding = widths[index] - string_get_display_width(text);

		if (!*text) {
			pending_spaces += padding;
			continue;
		}
		fprintf(out, "%*s", pending_spaces + (column->align_right ? padding : 0), "");
		print_styled(out, text, use_color ? style : TEXT_STYLE_PLAIN);
		pending_spaces = column->align_right ? 0 : padding;
	}
	fputc('\n', out);
}

static void free_cells(struct table *table)
{
	vec_foreach(cell, &table->cells)
		free(*cell);
	vec_free(&table->cells);
}

void table_finish(struct table *table, FILE *out)
{
	AUTO_FREE int *widths = xcalloc(table->column_count, sizeof(*widths));
	size_t row_count = table->cells.count / table->column_count;
	bool use_color = supports_color(out);

	for (size_t cell = 0; cell < table->cells.count; cell++) {
		int *max_width = &widths[cell % table->column_count];
		int width = string_get_display_width(table->cells.items[cell]);

		*max_width = MAX(*max_width, width);
	}
	for (size_t row = 0; row < row_count; row++)
		print_row(table, row, widths, use_color, out);
	free_cells(table);
}

void table_finish_separated(struct table *table, const char *separator, FILE *out)
{
	size_t separator_length = strlen(separator);

	for (size_t index = 0; index < table->cells.count; index++) {
		char *cell = table->cells.items[index];
		bool is_last_column = (index + 1) % table->column_count == 0;

		for (char *match = strstr(cell, separator); match;
		     match = strstr(match + separator_length, separator))
			memset(match, '.', separator_length);
		fprintf(out, "%s%s", cell, is_last_column ? "\n" : separator);
	}
	free_cells(table);
}
