/* Draws the TUI: the title, quality summary, column names, rows and status line. */
#include <inttypes.h>

#include "base/string.h"
#include "tui/state.h"
#include "tui/utf8.h"

constexpr double HOT_FRACTION = 0.05;
constexpr double WARM_FRACTION = 0.005;
constexpr int IMAGE_COLUMN_WIDTH = 18;
/* Above the rows, the quality summary takes at most this part of the screen height. */
constexpr int SUMMARY_HEIGHT_DIVISOR = 4;

static void draw_title(const struct tui *tui)
{
	const struct profile *profile = tui->data.input.profile;
	const struct stack_weights *weights = &tui->data.weights;
	struct screen *screen = tui->screen;

	screen_start_line(screen, 0, TEXT_ATTRIBUTE_SELECTED);
	if (tui->status_label)
		screen_print(screen, TEXT_ATTRIBUTE_SELECTED, "[%s] ", tui->status_label);
	screen_print(screen, TEXT_ATTRIBUTE_SELECTED, "%" PRIu64 " samples of %s",
		     weights->total.sample_count, profile->events.items[weights->event].name);
	if (profile->events.count > 1)
		screen_print(screen, TEXT_ATTRIBUTE_SELECTED, " (event %u of %zu)",
			     weights->event + 1, profile->events.count);
	screen_print(screen, TEXT_ATTRIBUTE_SELECTED, "  %s", profile->header[HEADER_COMMAND]);
}

/*
 * Returns the length of the first line of `text`, which is wrapped at a newline or at the last
 * space within `width`.
 */
static int get_wrapped_line_length(const char *text, int width)
{
	int length = (int)strcspn(text, "\n");
	const char *space = length > width ? memrchr(text, ' ', width + 1) : text + length;

	return space ? (int)(space - text) : width;
}

/*
 * Draws the quality summary on the lines from `line` up to `end_line`, and returns the next free
 * line.
 */
static int draw_quality_summary(const struct tui *tui, int line, int end_line)
{
	struct screen *screen = tui->screen;
	const char *text = tui->data.quality_summary;

	for (; *text && line < end_line; line++) {
		int length = get_wrapped_line_length(text, screen_get_width(screen));

		screen_start_line(screen, line, TEXT_ATTRIBUTE_PLAIN);
		screen_print(screen, TEXT_ATTRIBUTE_PLAIN, "%.*s", length, text);
		text += length;
		if (*text == ' ' || *text == '\n')
			text++;
	}
	if (*text) {
		screen_start_line(screen, line++, TEXT_ATTRIBUTE_PLAIN);
		screen_print(screen, TEXT_ATTRIBUTE_DIM, "... v shows the complete summary");
	}
	return line;
}

static void draw_column_names(struct screen *screen, const struct tui_page *page, int line)
{
	static const char *const order_names[] = {
		[PAGE_ORDER_SELF] = "self",
		[PAGE_ORDER_TOTAL] = "total",
		[PAGE_ORDER_IMAGE] = "image",
		[PAGE_ORDER_NAME] = "symbol",
	};
	static const char *const view_names[] = { [ANNOTATE_SOURCE] = "source",
						  [ANNOTATE_ASSEMBLY] = "assembly",
						  [ANNOTATE_BOTH] = "source and assembly" };

	screen_start_line(screen, line, TEXT_ATTRIBUTE_BAR);
	if (page->kind == PAGE_HELP) {
		screen_print(screen, TEXT_ATTRIBUTE_BAR, "Keys");
		return;
	}
	screen_print(screen, TEXT_ATTRIBUTE_BAR, "%7s %11s %8s  ", "self", "95% CI", "total");
	if (page->kind == PAGE_ANNOTATION)
		screen_print(screen, TEXT_ATTRIBUTE_BAR, "%s of %s", view_names[page->view],
			     page->name);
	else
		screen_print(screen, TEXT_ATTRIBUTE_BAR, "%-*s symbol", IMAGE_COLUMN_WIDTH,
			     "image");
	if (page->kind == PAGE_FUNCTIONS)
		screen_print(screen, TEXT_ATTRIBUTE_BAR, " (sorted by %s)",
			     order_names[page->order]);
}

static enum text_attribute get_heat_attribute(double fraction)
{
	if (fraction >= HOT_FRACTION)
		return TEXT_ATTRIBUTE_HOT;
	return fraction >= WARM_FRACTION ? TEXT_ATTRIBUTE_WARM : TEXT_ATTRIBUTE_PLAIN;
}

/*
 * Draws the self and total columns. `row_attribute` overrides that of each cell, unless it is
 * plain.
 */
static void draw_percentages(const struct tui *tui, const struct tui_page_row *row,
			     enum text_attribute row_attribute)
{
	const struct stack_weights *weights = &tui->data.total_weights;
	double self_fraction = stack_weights_get_fraction(weights, row->self);
	struct screen *screen = tui->screen;

	if (row->kind == PAGE_ROW_FUNCTION || row->self.sample_count) {
		struct confidence_interval interval =
			stack_weights_get_confidence_interval(weights, self_fraction);
		AUTO_FREE char *interval_text =
			xasprintf("%.1f-%.1f", 100 * interval.low, 100 * interval.high);

		screen_print(screen, row_attribute ?: get_heat_attribute(self_fraction), "%6.2f%%",
			     100 * self_fraction);
		screen_print(screen, row_attribute ?: TEXT_ATTRIBUTE_DIM, " %11s", interval_text);
	} else {
		screen_print(screen, row_attribute, "%19s", "");
	}
	if (row->total.sample_count)
		screen_print(screen, row_attribute, " %7.2f%%  ",
			     100 * stack_weights_get_fraction(weights, row->total));
	else
		screen_print(screen, row_attribute, "%11s", "");
}

static void draw_image(const struct tui *tui, uint32_t image, enum text_attribute attribute)
{
	const char *path = tui->data.input.profile->images.items[image].path;
	AUTO_FREE char *name = string_make_printable(path_get_basename(path));

	while (string_get_display_width(name) > IMAGE_COLUMN_WIDTH)
		utf8_remove_last_character(name);
	screen_print(tui->screen, attribute, "%s%*s ", name,
		     IMAGE_COLUMN_WIDTH - (int)string_get_display_width(name), "");
}

static void draw_row(const struct tui *tui, const struct tui_page *page, size_t row_index, int line)
{
	const struct tui_page_row *row = &page->rows.items[row_index];
	enum text_attribute row_attribute =
		row_index == page->cursor_index ? TEXT_ATTRIBUTE_SELECTED : TEXT_ATTRIBUTE_PLAIN;
	enum text_attribute text_attribute = TEXT_ATTRIBUTE_PLAIN;

	screen_start_line(tui->screen, line, row_attribute);
	if (row->kind != PAGE_ROW_TEXT && row->kind != PAGE_ROW_HEADING)
		draw_percentages(tui, row, row_attribute);
	if (row->kind == PAGE_ROW_FUNCTION || row->kind == PAGE_ROW_CALL)
		draw_image(tui, row->image, row_attribute ?: TEXT_ATTRIBUTE_DIM);
	if (row->kind == PAGE_ROW_HEADING ||
	    (row->kind == PAGE_ROW_FUNCTION && page->kind == PAGE_CALLS))
		text_attribute = TEXT_ATTRIBUTE_BOLD;
	else if (row->kind == PAGE_ROW_CONTEXT)
		text_attribute = TEXT_ATTRIBUTE_DIM;
	screen_skip_columns(tui->screen, page->horizontal_offset);
	screen_print(tui->screen, row_attribute ?: text_attribute, "%s%s",
		     row->kind == PAGE_ROW_CALL ? "  " : "", row->text);
}

/* Scrolls by one row if the cursor has just left the view, or centers the cursor after a jump. */
static void scroll_to_cursor(struct tui_page *page, size_t visible_row_count)
{
	if (page->cursor_index + 1 == page->top_index)
		page->top_index--;
	else if (page->cursor_index == page->top_index + visible_row_count)
		page->top_index++;
	else if (page->cursor_index < page->top_index ||
		 page->cursor_index > page->top_index + visible_row_count)
		page->top_index = saturating_sub(page->cursor_index, visible_row_count / 2);
	page->top_index = MIN(page->top_index, saturating_sub(page->rows.count, visible_row_count));
}

static void draw_status_line(const struct tui *tui, const struct tui_page *page, int line)
{
	static const char *const hints[] = {
		[PAGE_FUNCTIONS] = "Enter calls  a annotate  s sort  / search  ",
		[PAGE_CALLS] = "Enter follow  Left back  a annotate  / search  ",
		[PAGE_ANNOTATION] = "Tab next sample  a view  Left back  / search  ",
		[PAGE_QUALITY] = "Left back  ",
		[PAGE_HELP] = "Left back  ",
	};
	struct screen *screen = tui->screen;

	screen_start_line(screen, line, TEXT_ATTRIBUTE_PLAIN);
	if (tui->is_editing_search)
		screen_print(screen, TEXT_ATTRIBUTE_BOLD, "/%s_", tui->search);
	else if (tui->message)
		screen_print(screen, TEXT_ATTRIBUTE_BOLD, "%s", tui->message);
	else
		screen_print(screen, TEXT_ATTRIBUTE_DIM, "%s? keys  q quit", hints[page->kind]);
	if (!tui->is_editing_search && page->rows.count)
		screen_print(screen, TEXT_ATTRIBUTE_DIM, "  [%zu/%zu]", page->cursor_index + 1,
			     page->rows.count);
}

void tui_draw(struct tui *tui)
{
	struct tui_page *page = vec_get_last(&tui->pages);
	int last_line = screen_get_height(tui->screen) - 1;

	screen_clear(tui->screen);
	draw_title(tui);
	if (page->kind == PAGE_QUALITY) {
		draw_quality_summary(tui, 1, last_line - 1);
	} else {
		int line = draw_quality_summary(tui, 1, 1 + last_line / SUMMARY_HEIGHT_DIVISOR);

		draw_column_names(tui->screen, page, line++);
		tui->visible_row_count = MAX(last_line - line, 1);
		scroll_to_cursor(page, tui->visible_row_count);
		for (size_t row_index = page->top_index;
		     row_index < page->rows.count && line < last_line; row_index++)
			draw_row(tui, page, row_index, line++);
	}
	draw_status_line(tui, page, last_line);
	screen_refresh(tui->screen);
}
