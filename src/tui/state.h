/* The TUI's state, which the event loops of `report --tui` and `top` drive one key at a time. */
#pragma once

#include "tui/page.h"
#include "tui/screen.h"

constexpr size_t MAX_SEARCH_SIZE = 256;

struct tui {
	struct screen *screen;
	struct tui_page_data data;
	VEC(struct tui_page) pages; /* the navigation stack; the last page is displayed */
	int visible_row_count;

	char search[MAX_SEARCH_SIZE];
	bool is_editing_search;	  /* keys go to `search` */
	const char *message;	  /* displayed until the next key press */
	const char *status_label; /* in `top`, such as "paused" */
};

/*
 * Initializes `tui` and switches the terminal to full-screen mode. On failure `tui` is left empty.
 */
[[nodiscard]] struct error *tui_open(struct tui *tui);
void tui_close(struct tui *tui);
#define AUTO_TUI AUTO(tui_close)

/* Sets the displayed data. Call it before drawing or handling keys, and after `input` changes. */
void tui_set_input(struct tui *tui, struct tui_input input);
/* Applies `key`, a Unicode character or an `enum tui_key`. Returns false if the key quits. */
bool tui_handle_key(struct tui *tui, int key);

/* Draws the current page. Implemented in draw.c. */
void tui_draw(struct tui *tui);
