/* The options of `report`, after opreport's and perf's spellings have been normalized. */
#pragma once

#include "cmd/input.h"
#include "report/flat_report.h"
#include "symbolize/demangle.h"

enum report_view {
	REPORT_VIEW_FLAT,
	REPORT_VIEW_CSV,
	REPORT_VIEW_CALLGRAPH,
	REPORT_VIEW_TREE,
	REPORT_VIEW_TUI,
	REPORT_VIEW_DUMP
};

struct report_options {
	struct input input;
	const char *output_path; /* nullptr for standard output */
	enum report_view view;
	enum demangle_style demangle;
	struct flat_report flat;
	bool json, inverted, global_percent;
};

/* Fills the zeroed `options` from `argv`, or exits with EXIT_USAGE. */
void report_options_parse(struct report_options *options, int argc, char **argv);
void report_options_free(struct report_options *options);
