/* The interactive terminal interface (TUI) of `report --tui` and `top`. */
#pragma once

#include "analysis/annotation.h"

/* The data that the TUI shows. The TUI borrows all of it. */
struct tui_input {
	const struct profile *profile;
	const struct display_symbol_table *symbols;
	uint32_t event; /* the index of the displayed event */
	/* Percentages refer to the samples before filtering. */
	bool global_percent;
	struct annotation_paths paths;
};

/* Prints the heading, the quality summary and the first `limit` functions to standard output. */
void tui_print_text_report(struct tui_input input, size_t limit);

/*
 * Runs the TUI until the user quits. If standard output is not a terminal, prints a text report.
 */
[[nodiscard]] struct error *tui_run(struct tui_input input);
