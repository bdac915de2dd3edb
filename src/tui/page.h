/* A page is one view of the TUI: its rows, its cursor and its scroll position. */
#pragma once

#include "analysis/call_edges.h"
#include "analysis/flat.h"
#include "tui/tui.h"

enum tui_page_kind { PAGE_FUNCTIONS, PAGE_CALLS, PAGE_ANNOTATION, PAGE_QUALITY, PAGE_HELP };
enum tui_page_order {
	PAGE_ORDER_SELF,
	PAGE_ORDER_TOTAL,
	PAGE_ORDER_IMAGE,
	PAGE_ORDER_NAME,
	PAGE_ORDER_COUNT
};

enum tui_page_row_kind {
	PAGE_ROW_TEXT,
	PAGE_ROW_HEADING,
	PAGE_ROW_FUNCTION,
	/*
	 * A caller or callee. `total` is the weight of its call edge to the function of the page.
	 */
	PAGE_ROW_CALL,
	PAGE_ROW_CODE,
	PAGE_ROW_CONTEXT,
};

struct tui_page_row {
	enum tui_page_row_kind kind;
	uint32_t image;
	const char *text; /* a function's name, or the text of the row */
	struct sample_totals self, total;
};

/* The aggregated samples of one event, which all pages share. */
struct tui_page_data {
	struct tui_input input;
	struct stack_weights weights;
	/* The denominator of the percentages. It borrows the array of `weights`. */
	struct stack_weights total_weights;
	flat_table functions;
	char *quality_summary;
	/* These two members are created on first use. */
	call_edge_table calls;
	struct annotator *annotator;
};

struct tui_page {
	enum tui_page_kind kind;
	enum tui_page_order order;
	enum annotation_view view;
	/*
	 * The function that the page describes, or nullptr. Ids change in `top`, but names do not.
	 */
	char *name;
	uint32_t image;

	VEC(struct tui_page_row) rows;
	struct string_table strings;
	size_t cursor_index, top_index;
	int horizontal_offset; /* columns scrolled to the right */
};

struct tui_page_data tui_page_data_create(struct tui_input input);
void tui_page_data_free(struct tui_page_data *data);

/* Rebuilds the rows from `data`. If the cursor has moved, it stays on the selected function. */
void tui_page_rebuild_rows(struct tui_page *page, struct tui_page_data *data);
void tui_page_free(struct tui_page *page);

/* Returns the row at the cursor, or nullptr if that row is not a function. */
const struct tui_page_row *tui_page_get_selected_function(const struct tui_page *page);
void tui_page_move_cursor(struct tui_page *page, long row_delta);
/*
 * Moves the cursor to the next row that contains `text`, or that has samples if `text` is nullptr.
 * The search wraps around. Returns false if no row matches.
 */
bool tui_page_find_next_row(struct tui_page *page, const char *text, bool is_backward);
