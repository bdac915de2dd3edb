/* Terminal output and keyboard input. Only screen.c depends on curses. */
#pragma once

#include "base/error.h"

enum text_attribute {
	TEXT_ATTRIBUTE_PLAIN,
	TEXT_ATTRIBUTE_BOLD,
	TEXT_ATTRIBUTE_DIM,
	TEXT_ATTRIBUTE_BAR,
	TEXT_ATTRIBUTE_SELECTED,
	TEXT_ATTRIBUTE_HOT,
	TEXT_ATTRIBUTE_WARM,
	TEXT_ATTRIBUTE_COUNT,
};

/* A key is a Unicode character or one of these. */
enum tui_key {
	TUI_KEY_NONE,
	TUI_KEY_QUIT = 3, /* Ctrl-C, or the terminal hung up */
	TUI_KEY_ENTER = '\r',
	TUI_KEY_ESCAPE = 27,
	TUI_KEY_BACKSPACE = 127,
	TUI_KEY_UP = 0x110000,
	TUI_KEY_DOWN,
	TUI_KEY_LEFT,
	TUI_KEY_RIGHT,
	TUI_KEY_PAGE_UP,
	TUI_KEY_PAGE_DOWN,
	TUI_KEY_HOME,
	TUI_KEY_END,
	TUI_KEY_OTHER, /* any other key, or a resize */
};

struct screen;

/*
 * Opens a screen on standard output. Keys are read from /dev/tty, because standard input may carry
 * a profile. On success the caller closes `*ret` with screen_close().
 */
[[nodiscard]] struct error *screen_open(struct screen **ret);
/* Restores the terminal and frees `screen`, which may be nullptr. */
void screen_close(struct screen *screen);

/* Returns false if sonde is a background job of its terminal, or has no terminal any more. */
bool screen_is_in_foreground(void);
/* Restores the terminal until screen_resume(). `screen` may be nullptr. */
void screen_suspend(struct screen *screen);
/* Occupies the terminal again at its current size, if `screen` is suspended. */
void screen_resume(struct screen *screen);

int screen_get_height(const struct screen *screen);
int screen_get_width(const struct screen *screen);

void screen_clear(struct screen *screen);
/* Fills `line` with `attribute`, and moves the output position to its first column. */
void screen_start_line(struct screen *screen, int line, enum text_attribute attribute);
/*
 * Prints at the output position. Control characters are escaped, and text is clipped to the width.
 */
void screen_print(struct screen *screen, enum text_attribute attribute, const char *format, ...)
	PRINTF_LIKE(3);
/* Discards the next `columns` columns of text on this line, for horizontal scrolling. */
void screen_skip_columns(struct screen *screen, int columns);
void screen_refresh(struct screen *screen);

/*
 * Waits for a key. Returns TUI_KEY_NONE if one of `other_fds` becomes readable or `timeout_ms`
 * expires first. A descriptor or `timeout_ms` may be -1.
 */
int screen_wait_key(struct screen *screen, const int *other_fds, size_t other_fd_count,
		    int timeout_ms);
