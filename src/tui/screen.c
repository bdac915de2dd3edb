/* Implements the screen with ncurses, which is loaded on demand. */
#include "tui/screen.h"

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ttydefaults.h>
#include <wchar.h>

#include "base/dynamic_library.h"
#include "base/file.h"
#include "base/string.h"

// clang-format off
#define CURSES_FUNCTIONS(f) \
	f(newterm) f(delscreen) f(endwin) f(newwin) f(raw) f(noecho) f(nonl) f(keypad) f(nodelay) \
	f(curs_set) f(set_escdelay) f(start_color) f(use_default_colors) f(init_pair) f(COLOR_PAIR) \
	f(getmaxx) f(getmaxy) f(werase) f(wmove) f(whline) f(wattrset) f(waddnwstr) f(wrefresh) \
	f(clearok) f(wget_wch) f(tigetstr)
// clang-format on

constexpr int ESCAPE_DELAY_MS = 50;

struct screen {
	struct {
		CURSES_FUNCTIONS(DYNAMIC_LIBRARY_POINTER)
	} curses;
	FILE *keyboard;
	SCREEN *terminal;
	WINDOW *window;
	attr_t curses_attributes[TEXT_ATTRIBUTE_COUNT];
	int column;
	int columns_to_skip;
	bool is_suspended;
};

static void initialize_attributes(struct screen *screen)
{
	static const short colors[] = { [TEXT_ATTRIBUTE_HOT] = COLOR_RED,
					[TEXT_ATTRIBUTE_WARM] = COLOR_YELLOW };
	const char *no_color = getenv("NO_COLOR");

	screen->curses_attributes[TEXT_ATTRIBUTE_BOLD] = A_BOLD;
	screen->curses_attributes[TEXT_ATTRIBUTE_HOT] = A_BOLD;
	screen->curses_attributes[TEXT_ATTRIBUTE_DIM] = A_DIM;
	screen->curses_attributes[TEXT_ATTRIBUTE_BAR] = A_BOLD | A_UNDERLINE;
	screen->curses_attributes[TEXT_ATTRIBUTE_SELECTED] = A_REVERSE;
	if ((no_color && *no_color) || screen->curses.start_color() == ERR ||
	    screen->curses.use_default_colors() == ERR)
		return;
	for (int attribute = TEXT_ATTRIBUTE_HOT; attribute <= TEXT_ATTRIBUTE_WARM; attribute++) {
		screen->curses.init_pair(attribute, colors[attribute], -1);
		screen->curses_attributes[attribute] |= screen->curses.COLOR_PAIR(attribute);
	}
}

static struct error *initialize_terminal(struct screen *screen)
{
	TRY(dynamic_library_load("libncursesw.so.6", "libncursesw6",
				 CURSES_FUNCTIONS(DYNAMIC_LIBRARY_NAME), &screen->curses));
	screen->keyboard = fopen("/dev/tty", "re");
	if (!screen->keyboard)
		return error_from_errno(errno, "cannot read keys from /dev/tty");
	setlocale(LC_CTYPE, "");
	screen->terminal = screen->curses.newterm(nullptr, stdout, screen->keyboard);
	if (!screen->terminal || !screen->curses.tigetstr("cup"))
		return error_create("cannot draw on a terminal of type '%s': set TERM, or pipe the "
				    "output to get plain text",
				    getenv("TERM") ?: "");
	/*
	 * curses restores the terminal on SIGINT and SIGTERM, but not on exit(), which runs when an
	 * allocation fails.
	 */
	atexit((void (*)(void))screen->curses.endwin);
	screen->window = check_allocation(screen->curses.newwin(0, 0, 0, 0));
	screen->curses.raw();
	screen->curses.noecho();
	screen->curses.nonl();
	screen->curses.curs_set(0);
	screen->curses.set_escdelay(ESCAPE_DELAY_MS);
	screen->curses.keypad(screen->window, true);
	screen->curses.nodelay(screen->window, true);
	initialize_attributes(screen);
	return nullptr;
}

struct error *screen_open(struct screen **ret)
{
	struct screen *screen = xcalloc(1, sizeof(*screen));
	struct error *error = initialize_terminal(screen);

	if (error) {
		screen_close(screen);
		return error;
	}
	*ret = screen;
	return nullptr;
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;
	if (screen->terminal) {
		screen_suspend(screen);
		screen->curses.delscreen(screen->terminal);
	}
	if (screen->keyboard)
		fclose(screen->keyboard);
	free(screen);
}

bool screen_is_in_foreground(void)
{
	pid_t foreground_group = tcgetpgrp(STDOUT_FILENO);

	/* Job control applies only to the controlling terminal. */
	return foreground_group < 0 ? errno == ENOTTY && isatty(STDOUT_FILENO)
				    : foreground_group == getpgrp();
}

void screen_suspend(struct screen *screen)
{
	if (!screen || screen->is_suspended)
		return;
	screen->curses.endwin();
	screen->is_suspended = true;
}

void screen_resume(struct screen *screen)
{
	if (screen->is_suspended)
		screen_refresh(screen);
	screen->is_suspended = false;
}

int screen_get_height(const struct screen *screen)
{
	return screen->curses.getmaxy(screen->window);
}

int screen_get_width(const struct screen *screen)
{
	return screen->curses.getmaxx(screen->window);
}

void screen_clear(struct screen *screen)
{
	screen->curses.werase(screen->window);
}

void screen_start_line(struct screen *screen, int line, enum text_attribute attribute)
{
	screen->column = 0;
	screen->columns_to_skip = 0;
	screen->curses.wattrset(screen->window, A_NORMAL);
	if (screen->curses.wmove(screen->window, line, 0) == ERR)
		screen->column = screen_get_width(screen);
	else
		screen->curses.whline(screen->window, ' ' | screen->curses_attributes[attribute],
				      screen_get_width(screen));
}

/* Decodes one character and advances `*text`. Returns '?' if the locale cannot display it. */
static wchar_t decode_character(const char **text)
{
	wchar_t character;
	size_t length = mbrtowc(&character, *text, MB_CUR_MAX, &(mbstate_t){});
	bool is_valid = length <= MB_CUR_MAX;

	*text += is_valid ? length : 1;
	return is_valid && wcwidth(character) >= 0 ? character : L'?';
}

void screen_print(struct screen *screen, enum text_attribute attribute, const char *format, ...)
{
	AUTO_FREE char *raw_text = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *text = string_make_printable(raw_text);
	int width = screen_get_width(screen);

	screen->curses.wattrset(screen->window, screen->curses_attributes[attribute]);
	for (const char *position = text; *position && screen->column < width;) {
		wchar_t character = decode_character(&position);
		int character_width = wcwidth(character);

		if (screen->columns_to_skip > 0) {
			screen->columns_to_skip -= character_width;
			continue;
		}
		screen->column += character_width;
		if (screen->column <= width)
			screen->curses.waddnwstr(screen->window, &character, 1);
	}
}

void screen_skip_columns(struct screen *screen, int columns)
{
	screen->columns_to_skip = columns;
}

void screen_refresh(struct screen *screen)
{
	screen->curses.wrefresh(screen->window);
}

static int translate_function_key(wint_t code)
{
	static const struct {
		wint_t code;
		enum tui_key key;
	} keys[] = {
		{ KEY_UP, TUI_KEY_UP },		{ KEY_DOWN, TUI_KEY_DOWN },
		{ KEY_LEFT, TUI_KEY_LEFT },	{ KEY_RIGHT, TUI_KEY_RIGHT },
		{ KEY_PPAGE, TUI_KEY_PAGE_UP }, { KEY_NPAGE, TUI_KEY_PAGE_DOWN },
		{ KEY_HOME, TUI_KEY_HOME },	{ KEY_END, TUI_KEY_END },
		{ KEY_ENTER, TUI_KEY_ENTER },	{ KEY_BACKSPACE, TUI_KEY_BACKSPACE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].code == code)
			return keys[i].key;
	return TUI_KEY_OTHER;
}

static int read_key(struct screen *screen)
{
	wint_t code;
	int status = screen->curses.wget_wch(screen->window, &code);

	if (status != OK)
		return status == ERR ? TUI_KEY_NONE : translate_function_key(code);
	switch (code) {
	case CTRL('z'):
		kill(0, SIGTSTP);
		return TUI_KEY_OTHER;
	case CTRL('l'):
		screen->curses.clearok(screen->window, true);
		return TUI_KEY_OTHER;
	case CTRL('h'):
		return TUI_KEY_BACKSPACE;
	case '\n':
		return TUI_KEY_ENTER;
	default:
		return (int)code;
	}
}

int screen_wait_key(struct screen *screen, const int *other_fds, size_t other_fd_count,
		    int timeout_ms)
{
	size_t fd_count = 1 + other_fd_count;
	AUTO_FREE struct pollfd *poll_fds = xcalloc(fd_count, sizeof(*poll_fds));
	sigset_t resize_mask, saved_mask;

	for (size_t i = 0; i < fd_count; i++)
		poll_fds[i] =
			(struct pollfd){ .fd = i ? other_fds[i - 1] : fileno(screen->keyboard),
					 .events = POLLIN };

	/*
	 * Block SIGWINCH until ppoll(), so that a resize just after read_key() still interrupts the
	 * wait.
	 */
	sigemptyset(&resize_mask);
	sigaddset(&resize_mask, SIGWINCH);
	pthread_sigmask(SIG_BLOCK, &resize_mask, &saved_mask);

	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * (long)NS_PER_MS };
	int key = read_key(screen);

	if (!key)
		ppoll(poll_fds, fd_count, timeout_ms < 0 ? nullptr : &timeout, &saved_mask);
	pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
	if (poll_fds[0].revents & (POLLHUP | POLLERR))
		return TUI_KEY_QUIT;
	return key ?: read_key(screen);
}
