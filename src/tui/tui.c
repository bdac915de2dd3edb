/* Handles the TUI's keys and its navigation between pages. */
#include "tui/tui.h"

#include <limits.h>
#include <unistd.h>
#include <wchar.h>

#include "report/group_view.h"
#include "report/heading.h"
#include "tui/state.h"
#include "tui/utf8.h"

constexpr int HORIZONTAL_SCROLL_COLUMNS = 16;

struct error *tui_open(struct tui *tui)
{
	*tui = (struct tui){};
	TRY(screen_open(&tui->screen));
	vec_push(&tui->pages, (struct tui_page){ .kind = PAGE_FUNCTIONS });
	return nullptr;
}

void tui_close(struct tui *tui)
{
	screen_close(tui->screen);
	vec_foreach(page, &tui->pages)
		tui_page_free(page);
	vec_free(&tui->pages);
	tui_page_data_free(&tui->data);
}

static void rebuild_current_page(struct tui *tui)
{
	tui_page_rebuild_rows(vec_get_last(&tui->pages), &tui->data);
}

void tui_set_input(struct tui *tui, struct tui_input input)
{
	tui_page_data_free(&tui->data);
	tui->data = tui_page_data_create(input);
	rebuild_current_page(tui);
}

/*
 * Opens a page of `kind` for `function`, which may be nullptr. Does nothing if that page is already
 * displayed, or needs a function and has none.
 */
static void push_page(struct tui *tui, enum tui_page_kind kind, const struct tui_page_row *function)
{
	const struct tui_page *current_page = vec_get_last(&tui->pages);
	struct tui_page page = { .kind = kind, .view = ANNOTATE_BOTH };

	if (function) {
		if (current_page->kind == kind && function->kind == PAGE_ROW_FUNCTION)
			return;
		page.name = xstrdup(function->text);
		page.image = function->image;
	} else if (current_page->kind == kind || kind == PAGE_CALLS || kind == PAGE_ANNOTATION) {
		return;
	}
	vec_push(&tui->pages, page);
	rebuild_current_page(tui);
}

static void pop_page(struct tui *tui)
{
	if (tui->pages.count == 1)
		return;
	tui_page_free(vec_get_last(&tui->pages));
	tui->pages.count--;
	rebuild_current_page(tui);
}

static void reset_page(struct tui *tui, struct tui_page *page)
{
	page->rows.count = 0;
	page->cursor_index = 0;
	page->top_index = 0;
	rebuild_current_page(tui);
}

static void handle_annotate_key(struct tui *tui, struct tui_page *page)
{
	if (page->kind == PAGE_ANNOTATION) {
		static const enum annotation_view next_view[] = {
			[ANNOTATE_BOTH] = ANNOTATE_SOURCE,
			[ANNOTATE_SOURCE] = ANNOTATE_ASSEMBLY,
			[ANNOTATE_ASSEMBLY] = ANNOTATE_BOTH,
		};

		page->view = next_view[page->view];
		reset_page(tui, page);
	} else {
		push_page(tui, PAGE_ANNOTATION, tui_page_get_selected_function(page));
	}
}

static void select_next_event(struct tui *tui)
{
	struct tui_input input = tui->data.input;

	if (input.profile->events.count == 1) {
		tui->message = "There is only one event.";
		return;
	}
	input.event = (input.event + 1) % input.profile->events.count;
	tui_set_input(tui, input);
}

static void find_next_match(struct tui *tui, bool is_backward)
{
	if (*tui->search &&
	    !tui_page_find_next_row(vec_get_last(&tui->pages), tui->search, is_backward))
		tui->message = "No row matches.";
}

static void handle_search_key(struct tui *tui, int key)
{
	char *text = tui->search;
	size_t length = strlen(text);

	if (key == TUI_KEY_ENTER || key == TUI_KEY_ESCAPE) {
		tui->is_editing_search = false;
		if (key == TUI_KEY_ENTER)
			find_next_match(tui, false);
	} else if (key == TUI_KEY_BACKSPACE) {
		utf8_remove_last_character(text);
	} else if (key >= ' ' && key < TUI_KEY_UP && length + MB_LEN_MAX < MAX_SEARCH_SIZE) {
		size_t encoded_size = wcrtomb(text + length, key, &(mbstate_t){});

		text[length + (encoded_size <= MB_LEN_MAX ? encoded_size : 0)] = '\0';
	}
}

/* Returns the number of rows by which `key` moves the cursor, or 0. */
static long get_row_delta(const struct tui *tui, int key)
{
	switch (key) {
	case TUI_KEY_UP:
	case 'k':
		return -1;
	case TUI_KEY_DOWN:
	case 'j':
		return 1;
	case TUI_KEY_PAGE_UP:
		return -tui->visible_row_count;
	case TUI_KEY_PAGE_DOWN:
	case ' ':
		return tui->visible_row_count;
	case TUI_KEY_HOME:
	case 'g':
		return -(LONG_MAX / 2);
	case TUI_KEY_END:
	case 'G':
		return LONG_MAX / 2;
	default:
		return 0;
	}
}

static void handle_page_key(struct tui *tui, struct tui_page *page, int key)
{
	switch (key) {
	case TUI_KEY_ENTER:
	case TUI_KEY_RIGHT:
		push_page(tui, PAGE_CALLS, tui_page_get_selected_function(page));
		break;
	case TUI_KEY_LEFT:
	case TUI_KEY_ESCAPE:
	case TUI_KEY_BACKSPACE:
		pop_page(tui);
		break;
	case 'a':
		handle_annotate_key(tui, page);
		break;
	case '?':
	case 'v':
		push_page(tui, key == 'v' ? PAGE_QUALITY : PAGE_HELP, nullptr);
		break;
	case 's':
		if (page->kind == PAGE_FUNCTIONS) {
			page->order = (page->order + 1) % PAGE_ORDER_COUNT;
			reset_page(tui, page);
		}
		break;
	case 'e':
		select_next_event(tui);
		break;
	case '/':
		tui->is_editing_search = true;
		*tui->search = '\0';
		break;
	case 'n':
	case 'N':
		find_next_match(tui, key == 'N');
		break;
	case '\t':
		tui_page_find_next_row(page, nullptr, false);
		break;
	case '<':
	case '>':
		page->horizontal_offset =
			MAX(page->horizontal_offset + (key == '>' ? HORIZONTAL_SCROLL_COLUMNS
								  : -HORIZONTAL_SCROLL_COLUMNS),
			    0);
		break;
	default:
		tui_page_move_cursor(page, get_row_delta(tui, key));
	}
}

bool tui_handle_key(struct tui *tui, int key)
{
	if (key == TUI_KEY_QUIT || (key == 'q' && !tui->is_editing_search))
		return false;
	if (key == TUI_KEY_NONE)
		return true;
	tui->message = nullptr;
	if (tui->is_editing_search)
		handle_search_key(tui, key);
	else
		handle_page_key(tui, vec_get_last(&tui->pages), key);
	return true;
}

void tui_print_text_report(struct tui_input input, size_t limit)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = { .event = input.event };
	struct group_source source = { .profile = input.profile,
				       .weights = &weights,
				       .symbols = input.symbols };

	stack_weights_add(&weights, input.profile);

	AUTO_GROUP_TABLE group_table rows =
		group_table_create(&source, &(struct grouping){ .key_mask = FUNCTION_KEY_MASK });

	heading_print_event(stdout, input.profile, &weights);
	heading_print_quality_summary(stdout, input.profile, &weights);
	if (input.global_percent)
		stack_weights_include_filtered(&weights, input.profile);
	group_view_print_functions(stdout, &source, rows.items, MIN(rows.count, limit));
}

struct error *tui_run(struct tui_input input)
{
	if (!isatty(STDOUT_FILENO)) {
		tui_print_text_report(input, SIZE_MAX);
		return nullptr;
	}

	AUTO_TUI struct tui tui;
	TRY(tui_open(&tui));
	tui_set_input(&tui, input);
	do
		tui_draw(&tui);
	while (tui_handle_key(&tui, screen_wait_key(tui.screen, nullptr, 0, -1)));
	return nullptr;
}
