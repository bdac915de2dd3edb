/* Prints samples in the layout of `perf script`. */
#include "report/script_writer.h"

#include <inttypes.h>
#include <time.h>

#include "base/string.h"
#include "report/script_frames.h"

constexpr int COMM_WIDTH = 16;
constexpr int ADDRESS_WIDTH = 16;

struct thread_labels {
	struct sized_string single_line, with_stack;
};

struct script {
	FILE *out;
	const struct profile *profile;
	const struct script_details *details;
	const struct script_options *options;
	struct script_frames frames;
	struct arena labels;
	struct sized_string *event_labels;
	/* Indexed by thread id. The labels are created on first use. */
	struct thread_labels *thread_labels;
};

static void write_string(const struct script *script, struct sized_string text)
{
	fwrite_unlocked(text.text, 1, text.length, script->out);
}

/* Writes `value`, padded to `width`, then `suffix`. printf() would dominate a sample's cost. */
static inline void write_number(FILE *out, uint64_t value, unsigned base, size_t width,
				char padding, const char *suffix)
{
	char digits[24];
	char *end = digits + sizeof(digits), *start = end;

	do {
		*--start = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	while (start > end - width)
		*--start = padding;
	fwrite_unlocked(start, 1, end - start, out);
	fputs_unlocked(suffix, out);
}

static void create_event_labels(struct script *script)
{
	const struct profile *profile = script->profile;
	size_t width = 0;

	vec_foreach(event, &profile->events)
		width = MAX(width, strlen(event->name));
	script->event_labels = xcalloc(profile->events.count, sizeof(*script->event_labels));
	for (size_t event = 0; event < profile->events.count; event++) {
		AUTO_FREE char *name = string_make_printable(profile->events.items[event].name);
		AUTO_FREE char *label = xasprintf("%*s: ", (int)width, name);

		script->event_labels[event] =
			(struct sized_string){ arena_strdup(&script->labels, label),
					       strlen(label) };
	}
}

/*
 * Returns the pid or tid to print. In perf.data, -1 is a value that the kernel reports. For a
 * format without ids, 0 keeps the line in the syntax that other tools parse.
 */
static int32_t get_display_id(const struct script *script, uint32_t id)
{
	return id == NO_ID && !script->details->rows.count ? 0 : (int32_t)id;
}

static struct sized_string create_thread_label(struct script *script,
					       const struct profile_thread *thread, bool with_stack)
{
	uint32_t fields = script->options->fields.enabled_mask;
	int32_t pid = get_display_id(script, thread->pid),
		tid = get_display_id(script, thread->tid);
	AUTO_FREE char *comm =
		*thread->comm ? string_make_printable(thread->comm) : xasprintf(":%d", tid);
	AUTO_VEC(byte_vec) label = {};

	if (fields & SCRIPT_FIELD_COMM)
		string_append_format(&label, "%*s ", with_stack ? 0 : COMM_WIDTH, comm);
	if ((fields & SCRIPT_FIELD_PID) && (fields & SCRIPT_FIELD_TID))
		string_append_format(&label, "%5d/%-5d ", pid, tid);
	else if (fields & (SCRIPT_FIELD_PID | SCRIPT_FIELD_TID))
		string_append_format(&label, "%5d ", fields & SCRIPT_FIELD_PID ? pid : tid);
	vec_push(&label, 0);
	return (struct sized_string){ arena_strdup(&script->labels, (char *)label.items),
				      label.count - 1 };
}

static void write_thread_and_timestamp(struct script *script, size_t row, bool with_stack)
{
	const struct sample_table *samples = &script->profile->samples;
	uint32_t fields = script->options->fields.enabled_mask, thread = samples->thread[row];
	struct thread_labels *labels = &script->thread_labels[thread];
	struct sized_string *label = with_stack ? &labels->with_stack : &labels->single_line;
	uint64_t timestamp_ns = samples->timestamp_ns[row];

	if (!label->text)
		*label = create_thread_label(script, &script->profile->threads.items[thread],
					     with_stack);
	write_string(script, *label);
	if ((fields & SCRIPT_FIELD_CPU) && samples->cpu[row] != NO_ID) {
		putc_unlocked('[', script->out);
		write_number(script->out, samples->cpu[row], 10, 3, '0', "] ");
	}
	if (!(fields & SCRIPT_FIELD_TIME))
		return;
	write_number(script->out, timestamp_ns / NS_PER_S, 10, 5, ' ', ".");
	if (script->options->nanoseconds)
		write_number(script->out, timestamp_ns % NS_PER_S, 10, 9, '0', ": ");
	else
		write_number(script->out, timestamp_ns % NS_PER_S / NS_PER_US, 10, 6, '0', ": ");
}

static enum frame_style select_frame_style(const struct script *script, uint32_t event_flags)
{
	if (event_flags & PROFILE_EVENT_FLAG_UNWOUND)
		return FRAME_STYLE_UNWOUND;
	return script->options->inline_everywhere || !script->details->rows.count
		       ? FRAME_STYLE_INLINES
		       : FRAME_STYLE_CHAIN;
}

/* The truncation reason is a comment line, which other parsers skip. */
static void write_truncation_reason(const struct script *script, uint32_t root)
{
	if (stack_termination_is_truncated(root) &&
	    (script->options->fields.enabled_mask & SCRIPT_FIELD_SYM))
		fprintf(script->out, "# truncated: %s\n", stack_termination_get_key(root));
}

static void write_stack(struct script *script, uint32_t node, enum frame_style style,
			const struct row_detail *detail)
{
	const struct stack_node *nodes = script->profile->nodes.items;
	uint32_t fields = script->options->fields.enabled_mask;

	putc_unlocked('\n', script->out);
	for (uint64_t depth = 0; !stack_is_root(node); node = nodes[node].parent, depth++) {
		if (depth == script->options->max_stack)
			return;
		write_string(script,
			     script_frames_get_text(&script->frames, style, nodes[node].location));
	}
	if (script->options->cookies && detail->has_cookie)
		fprintf(script->out, "\t%16" PRIx64 "%s%s\n", detail->cookie,
			fields & SCRIPT_FIELD_SYM ? " (cookie)" : "",
			fields & SCRIPT_FIELD_DSO ? " ([unknown])" : "");
	else
		write_truncation_reason(script, node);
}

static void write_leaf(struct script *script, uint32_t node, const struct row_detail *detail)
{
	const struct profile *profile = script->profile;
	uint32_t location = stack_is_root(node) ? NO_ID : profile->nodes.items[node].location;
	bool has_ip = script->details->rows.count || location == NO_ID;

	putc_unlocked(' ', script->out);
	write_number(script->out, has_ip ? detail->ip : profile->locations.items[location].offset,
		     16, ADDRESS_WIDTH, ' ', "");
	if (location != NO_ID)
		write_string(script, script_frames_get_text(&script->frames, FRAME_STYLE_ONE_LINE,
							    location));
}

static uint32_t find_root(const struct profile *profile, uint32_t node)
{
	while (!stack_is_root(node))
		node = profile->nodes.items[node].parent;
	return node;
}

static void write_row(struct script *script, size_t row, const struct row_detail *detail)
{
	const struct sample_table *samples = &script->profile->samples;
	struct script_fields selection = script->options->fields;
	uint32_t flags = detail->is_deferred_callchain
				 ? PROFILE_EVENT_FLAG_STACKS
				 : script->profile->events.items[samples->event[row]].flags;
	bool has_stack = (flags & PROFILE_EVENT_FLAG_STACKS) && !script->options->hide_stacks;
	uint32_t omitted_by_default = 0;

	if (detail->is_tracepoint)
		omitted_by_default = SCRIPT_FIELD_PERIOD | (has_stack ? 0 : SCRIPT_FIELD_IP);
	uint32_t fields = selection.enabled_mask & (selection.explicit_mask | ~omitted_by_default);

	write_thread_and_timestamp(script, row, has_stack && (fields & SCRIPT_FIELD_IP));
	if (detail->is_deferred_callchain) {
		fprintf(script->out, "DEFERRED CALLCHAIN [cookie: %" PRIx64 "]", detail->cookie);
	} else {
		if (fields & SCRIPT_FIELD_PERIOD)
			write_number(script->out, samples->weight[row], 10, 10, ' ', " ");
		if (fields & SCRIPT_FIELD_EVENT)
			write_string(script, script->event_labels[samples->event[row]]);
	}
	write_string(script, string_table_get_entry(&script->details->texts, detail->trace));
	write_string(script, string_table_get_entry(&script->details->texts, detail->addr));
	if ((fields & SCRIPT_FIELD_IP) && has_stack)
		write_stack(script, samples->stack[row], select_frame_style(script, flags), detail);
	else if ((fields & SCRIPT_FIELD_IP) && !detail->is_deferred_callchain)
		write_leaf(script, samples->stack[row], detail);
	write_string(script, string_table_get_entry(&script->details->texts, detail->branches));
	putc_unlocked('\n', script->out);
	if ((fields & SCRIPT_FIELD_IP) && !(flags & PROFILE_EVENT_FLAG_STACKS))
		write_truncation_reason(script, find_root(script->profile, samples->stack[row]));
}

static void write_comment(FILE *out, const char *label, const char *text)
{
	AUTO_FREE char *printable = string_make_printable(text);

	if (*text)
		fprintf(out, "# %s%s\n", label, printable);
}

static void write_header(FILE *out, const struct profile *profile)
{
	static const char *const labels[HEADER_FIELD_COUNT] = {
		[HEADER_ARCH] = "arch : ",	    [HEADER_HOST] = "hostname : ",
		[HEADER_KERNEL] = "os release : ",  [HEADER_COMMAND] = "cmdline : ",
		[HEADER_SOURCE] = "recorded by : ",
	};
	time_t start_realtime_s = (time_t)(profile->start_realtime_ns / NS_PER_S);
	char date_text[32];

	fputs("# ========\n", out);
	if (start_realtime_s)
		fprintf(out, "# captured on    : %s", ctime_r(&start_realtime_s, date_text));
	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++)
		write_comment(out, labels[field], profile->header[field]);
	vec_foreach(event, &profile->events)
		write_comment(out, "event : name = ", event->name);
	fputs("# ========\n#\n", out);
}

void script_write(FILE *out, const struct profile *profile, const struct script_details *details,
		  const struct script_options *options)
{
	static const struct row_detail empty_detail;
	struct script script = {
		.out = out,
		.profile = profile,
		.details = details,
		.options = options,
		.frames = { .profile = profile, .fields = options->fields.enabled_mask },
	};

	script.thread_labels = xcalloc(profile->threads.count, sizeof(*script.thread_labels));
	create_event_labels(&script);
	if (options->header)
		write_header(out, profile);
	for (size_t row = 0; row < profile->samples.row_count && !ferror_unlocked(out); row++)
		write_row(&script, row,
			  details->rows.count ? &details->rows.items[row] : &empty_detail);
	script_frames_free(&script.frames);
	arena_free(&script.labels);
	free(script.event_labels);
	free(script.thread_labels);
}
