/* Reads a live .sonde stream, and refreshes the TUI or a text table periodically. */
#include "tui/top.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/job_control.h"
#include "profile_file/reader.h"
#include "tui/state.h"

constexpr uint64_t READ_SIZE_BYTES = 64 * KIB;
constexpr uint64_t MAX_BACKGROUND_BACKLOG_BYTES = MIB;
constexpr uint64_t MAX_POLL_TIMEOUT_NS = 60 * NS_PER_S;
/* A shell sends no signal when it moves a running job to the foreground. */
constexpr int FOREGROUND_POLL_INTERVAL_MS = 100;

struct top_state {
	const struct top_options *options;
	int pipe_fd;
	bool has_ended, is_paused;
	bool is_job_stopping;
	byte_vec pending_bytes; /* read from the pipe but not yet parsed */
	struct profile_reader *reader;
	struct profile *profile;
	struct display_symbol_table symbols;
	uint64_t next_refresh_ns;
	uint64_t reset_timestamp_ns; /* samples before this timestamp are discarded */
};

static void free_top_state(struct top_state *top)
{
	display_symbol_table_free(&top->symbols);
	profile_destroy(top->profile);
	profile_reader_destroy(top->reader);
	vec_free(&top->pending_bytes);
}

static void read_pipe(struct top_state *top)
{
	vec_reserve(&top->pending_bytes, READ_SIZE_BYTES);

	ssize_t size = TEMP_FAILURE_RETRY(read(top->pipe_fd,
					       top->pending_bytes.items + top->pending_bytes.count,
					       READ_SIZE_BYTES));
	top->has_ended = size <= 0;
	top->pending_bytes.count += MAX(size, 0);
}

/*
 * Returns whether all locations have symbols, which follow each batch of samples in the stream.
 */
static bool is_fully_symbolized(const struct profile *profile)
{
	return profile->events.count && profile->symbols->spans.count == profile->locations.count;
}

static void drop_old_samples(struct top_state *top)
{
	struct profile *profile = top->profile;
	uint64_t window_start_ns =
		saturating_sub(profile->end_timestamp_ns, top->options->window_ns);
	size_t expired_count = 0;

	while (expired_count < profile->samples.row_count &&
	       profile->samples.timestamp_ns[expired_count] <
		       MAX(window_start_ns, top->reset_timestamp_ns))
		expired_count++;
	profile_drop_samples(profile, expired_count);
}

/* Parses the pending bytes. Blocks until the first samples and all their symbols have arrived. */
static struct error *refresh_profile(struct top_state *top)
{
	struct profile *profile = top->profile;

	TRY(profile_reader_consume(top->reader, &top->pending_bytes, profile));
	while (!is_fully_symbolized(profile)) {
		if (top->has_ended)
			return error_create(
				"the recording ended before its samples were symbolized");
		read_pipe(top);
		TRY(profile_reader_consume(top->reader, &top->pending_bytes, profile));
	}
	drop_old_samples(top);
	if (!top->symbols.entries.count ||
	    top->symbols.symbol_by_function.count != profile->symbols->functions.count) {
		display_symbol_table_free(&top->symbols);
		top->symbols = display_symbol_table_create(profile, DEMANGLE_NORMAL);
	}
	top->next_refresh_ns = clock_get_monotonic_ns() + top->options->refresh_interval_ns;
	return nullptr;
}

static int get_ms_until_refresh(const struct top_state *top)
{
	uint64_t remaining_ns = saturating_sub(top->next_refresh_ns, clock_get_monotonic_ns());

	return (int)howmany(MIN(remaining_ns, MAX_POLL_TIMEOUT_NS), NS_PER_MS);
}

static struct error *print_tables(const struct top_state *top)
{
	for (uint32_t event = 0; event < top->profile->events.count; event++) {
		tui_print_text_report((struct tui_input){ .profile = top->profile,
							  .symbols = &top->symbols,
							  .event = event },
				      top->options->row_limit);
		putchar('\n');
	}
	if (!fflush(stdout))
		return nullptr;
	clearerr(stdout);
	return error_from_errno(errno, "cannot write to standard output");
}

static bool is_readable(int pipe_fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = pipe_fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

static struct error *run_text_loop(struct top_state *top)
{
	top->next_refresh_ns = clock_get_monotonic_ns() + top->options->refresh_interval_ns;
	while (!top->has_ended) {
		if (!get_ms_until_refresh(top)) {
			TRY(refresh_profile(top));
			TRY(print_tables(top));
		} else if (is_readable(top->pipe_fd, get_ms_until_refresh(top))) {
			read_pipe(top);
		}
	}
	return nullptr;
}

static struct error *refresh_tui(struct top_state *top, struct tui *tui)
{
	TRY(refresh_profile(top));
	tui_set_input(tui, (struct tui_input){ .profile = top->profile,
					       .symbols = &top->symbols,
					       .event = tui->data.input.event });
	return nullptr;
}

/* Returns false if the key quits. */
static bool handle_key(struct top_state *top, struct tui *tui, int key)
{
	if (key == 'p' && !tui->is_editing_search) {
		top->is_paused = !top->is_paused;
	} else if (key == 'z' && !tui->is_editing_search) {
		top->reset_timestamp_ns = clock_get_monotonic_ns();
		top->next_refresh_ns = 0;
		top->is_paused = false;
	} else {
		return tui_handle_key(tui, key);
	}
	return true;
}

/* Handles the next job event, if one is pending. `screen` is nullptr until the TUI is open. */
static void handle_job_event(struct top_state *top, struct screen *screen)
{
	int event_fd = top->options->job_event_fd;
	enum job_event event;

	if (event_fd < 0 || recv(event_fd, &event, sizeof(event), MSG_DONTWAIT) <= 0)
		return;
	/* Resuming the screen also reads the terminal's new size. */
	screen_suspend(screen);
	top->is_job_stopping = event == JOB_EVENT_STOPPING;
	if (top->is_job_stopping)
		send(event_fd, "", 1, MSG_NOSIGNAL);
}

/*
 * With a command, SIGTTOU is blocked and does not keep a background job from drawing. The result is
 * also false after a hangup, where the command decides whether the job ends.
 */
static bool can_use_terminal(const struct top_state *top)
{
	return top->options->job_event_fd < 0 ||
	       (!top->is_job_stopping && screen_is_in_foreground());
}

/* Keeps reading the recording until the job has the terminal or the recording has ended. */
static struct error *wait_for_terminal(struct top_state *top, struct screen *screen)
{
	struct pollfd poll_fds[] = { { .fd = top->pipe_fd, .events = POLLIN },
				     { .fd = top->options->job_event_fd, .events = POLLIN } };

	while (!top->has_ended && !can_use_terminal(top)) {
		screen_suspend(screen);
		poll(poll_fds, ARRAY_SIZE(poll_fds), FOREGROUND_POLL_INTERVAL_MS);
		handle_job_event(top, screen);
		if (poll_fds[0].revents)
			read_pipe(top);
		/* The TUI's view of the profile is stale from here on, even if it is paused. */
		if (top->pending_bytes.count > MAX_BACKGROUND_BACKLOG_BYTES) {
			TRY(refresh_profile(top));
			top->next_refresh_ns = 0;
			top->is_paused = false;
		}
	}
	return nullptr;
}

static struct error *run_tui_loop(struct top_state *top)
{
	AUTO_FREE char *window_label =
		xasprintf("last %g s", (double)top->options->window_ns / NS_PER_S);
	const int wakeup_fds[] = { top->pipe_fd, top->options->job_event_fd };

	TRY(wait_for_terminal(top, nullptr));
	if (top->has_ended)
		return nullptr;

	AUTO_TUI struct tui tui;
	TRY(tui_open(&tui));
	while (!top->has_ended) {
		screen_resume(tui.screen);
		if (!top->is_paused && !get_ms_until_refresh(top))
			TRY(refresh_tui(top, &tui));
		tui.status_label = top->is_paused ? "paused" : window_label;
		tui_draw(&tui);

		int key = screen_wait_key(tui.screen, wakeup_fds, ARRAY_SIZE(wakeup_fds),
					  top->is_paused ? -1 : get_ms_until_refresh(top));
		if (can_use_terminal(top) && !handle_key(top, &tui, key))
			break;
		if (is_readable(top->pipe_fd, 0))
			read_pipe(top);
		handle_job_event(top, tui.screen);
		TRY(wait_for_terminal(top, tui.screen));
	}
	return nullptr;
}

struct error *top_run(int pipe_fd, const struct top_options *options, bool *ret_ended)
{
	AUTO(free_top_state)
	struct top_state top = { .options = options,
				 .pipe_fd = pipe_fd,
				 .reader = profile_reader_create(),
				 .profile = profile_create() };

	TRY(isatty(STDOUT_FILENO) ? run_tui_loop(&top) : run_text_loop(&top));
	*ret_ended = top.has_ended;
	if (!top.has_ended)
		return nullptr;
	TRY(refresh_profile(&top));
	return print_tables(&top);
}
