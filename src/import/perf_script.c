/* Imports the text that `perf script` prints. */
#include "base/string.h"
#include "base/text_lines.h"
#include "import/imported.h"
#include "import/perf_script_columns.h"
#include "import/perf_script_stack.h"
#include "import/readers.h"
#include "profile/limits.h"

/* A report has a section for each event. A kernel has about 2,000 tracepoints. */
constexpr size_t MAX_EVENT_COUNT = 4096;
/* The number of lines that show whether perf printed the dso field. */
constexpr size_t SURVEYED_LINE_COUNT = 1000;

struct perf_script_reader {
	struct profile *profile;
	struct text_lines *lines;
	struct perf_script_stack stack;
	struct string_table event_names; /* a string id is the event index plus one */
	VEC(char) comm_buffer;
	struct sample_row row;
	/* The line that started `row`, and its fields. */
	struct string_view header_line;
	struct perf_script_header header;
	uint64_t stored_size;
	bool has_row, has_headers, is_after_blank_line;
	bool has_callchain; /* whether the frames of `row` have lines of their own */
};

/* perf indents each frame with a tab. Pasted text may have spaces instead, or no indentation. */
static bool is_unambiguous_frame(struct string_view line)
{
	struct perf_script_frame frame;

	return perf_script_parse_frame(line, true, &frame) &&
	       (*line.start == '\t' || string_view_get_length(frame.path));
}

static bool is_next_line_a_frame(struct text_lines lines)
{
	struct perf_script_header header;
	struct string_view line;

	return text_lines_read_line(&lines, &line) && is_unambiguous_frame(line) &&
	       (*line.start == '\t' || !perf_script_parse_header(line, &header));
}

/* A command name may start with "# " too. `lines` is positioned after `line`. */
static bool is_comment(struct text_lines lines, struct string_view line)
{
	struct perf_script_header header;
	struct string_view next_line;

	if (!text_lines_is_comment(line))
		return false;
	if (perf_script_parse_header(line, &header) && header.has_timestamp && header.tid != NO_ID)
		return string_view_get_length(header.comm) > PERF_SCRIPT_MAX_COMM_LENGTH &&
		       !string_view_get_length(header.event);
	return !text_lines_read_line(&lines, &next_line) ||
	       !string_view_remove_prefix(&next_line, "\t");
}

static bool is_perf_script_text(struct text_lines lines)
{
	struct perf_script_header header;

	for (struct string_view line; text_lines_read_line(&lines, &line);) {
		struct string_view stack = line;
		struct decimal count;

		if (!string_view_get_length(line) || is_comment(lines, line))
			continue;
		if (perf_script_parse_header(line, &header) && header.has_timestamp &&
		    (header.tid != NO_ID || string_view_get_length(header.event) ||
		     string_view_get_length(
			     perf_script_find_aligned_frame(line, header.remainder))))
			return true;
		/* Folded stacks may have a name such as "add (a.py)" before their count. */
		if (is_unambiguous_frame(line) &&
		    (!string_view_parse_decimal(string_view_remove_last_word(&stack), &count) ||
		     !string_view_get_length(stack)))
			return true;
		/* Folded stacks may have aligned counts. */
		if (perf_script_parse_aligned_sample(line, &header) &&
		    !memchr(header.comm.start, ';', string_view_get_length(header.comm)))
			return true;
	}
	return false;
}

bool perf_script_detect(const void *head, size_t size)
{
	return text_lines_match(head, size, is_perf_script_text);
}

static void parse_comment(struct profile *profile, struct string_view line)
{
	static const char *const prefixes[HEADER_FIELD_COUNT] = {
		[HEADER_ARCH] = "# arch : ",
		[HEADER_HOST] = "# hostname : ",
		[HEADER_KERNEL] = "# os release : ",
		[HEADER_COMMAND] = "# cmdline : ",
	};

	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++) {
		if (prefixes[field] && string_view_remove_prefix(&line, prefixes[field])) {
			AUTO_FREE char *value = xstrndup(line.start, string_view_get_length(line));

			profile->header[field] = profile_intern_string(profile, value);
		}
	}
}

/* Returns whether most frames end in a path. If not, final parentheses belong to the symbol. */
static bool detect_paths(struct text_lines lines)
{
	size_t frame_count = 0, path_count = 0;
	struct perf_script_header header;
	struct perf_script_frame frame;
	bool is_after_bare_frame = false;

	for (struct string_view line;
	     lines.line_number < SURVEYED_LINE_COUNT && text_lines_read_line(&lines, &line);) {
		/* An inlined frame has no path. With srcline, its next line marks it. */
		if (string_view_remove_suffix(&line, " (inlined)") ||
		    !string_view_get_length(line)) {
			frame_count -= is_after_bare_frame && string_view_get_length(line);
			is_after_bare_frame = false;
			continue;
		}
		if (*line.start != '\t' && (perf_script_parse_header(line, &header) ||
					    perf_script_parse_aligned_sample(line, &header)))
			line = perf_script_find_frame(line, &header);
		else if (!is_unambiguous_frame(line))
			line.end = line.start;

		bool is_frame = perf_script_parse_frame(line, true, &frame);
		bool has_path = is_frame && string_view_get_length(frame.path);

		frame_count += is_frame;
		path_count += has_path;
		is_after_bare_frame = is_frame && !has_path;
	}
	return 2 * path_count >= frame_count;
}

/* Without a callchain, the header's line has the sampled address. */
static void add_frame_from_header(struct perf_script_reader *reader)
{
	struct string_view frame = perf_script_find_frame(reader->header_line, &reader->header);

	/* sonde prints the address 0 for a sample without frames. */
	if (!string_view_equals(frame, "0"))
		perf_script_stack_add_frame(&reader->stack, frame);
}

static void finish_sample(struct perf_script_reader *reader)
{
	if (!reader->has_row)
		return;
	if (reader->has_callchain)
		reader->profile->events.items[reader->row.event].flags |= PROFILE_EVENT_FLAG_STACKS;
	if (!reader->stack.callchain.count)
		add_frame_from_header(reader);
	reader->row.stack = perf_script_stack_finish(&reader->stack, reader->row.stack);
	profile_add_sample(reader->profile, &reader->row);
	reader->has_row = false;
}

static struct error *intern_event(struct perf_script_reader *reader,
				  const struct perf_script_header *header, uint16_t *ret)
{
	struct profile *profile = reader->profile;
	struct string_view event_name = string_view_get_length(header->event)
						? header->event
						: string_view_from_string("samples");
	uint32_t id = string_table_intern_bytes(&reader->event_names, event_name.start,
						string_view_get_length(event_name));

	if (id > MAX_EVENT_COUNT)
		return error_create("the number of events exceeds the limit of %zu",
				    MAX_EVENT_COUNT);
	if (id > profile->events.count) {
		const char *name = string_table_get(&reader->event_names, id);
		bool is_clock = string_starts_with(name, "cpu-clock") ||
				string_starts_with(name, "task-clock");
		struct profile_event event = { .name = name, .period = header->period };

		if (is_clock && header->period)
			event.flags = PROFILE_EVENT_FLAG_TIME;
		profile_add_event(profile, event);
	}
	*ret = id - 1;
	if (profile->events.items[*ret].period != header->period)
		profile->events.items[*ret].period = 0;
	return nullptr;
}

static struct error *start_sample(struct perf_script_reader *reader, struct string_view line,
				  const struct perf_script_header *header)
{
	struct string_view remainder = header->remainder;
	struct string_view event = header->event;

	finish_sample(reader);
	if (string_view_remove_prefix(&remainder, "DEFERRED CALLCHAIN"))
		return error_create("deferred callchains are separate from their samples: "
				    "print them without --no-merge-callchains");
	if (string_view_remove_prefix(&remainder, "PERF_RECORD_") ||
	    string_view_remove_prefix(&event, "PERF_RECORD_") ||
	    string_view_equals(event, "metric"))
		return nullptr;

	reader->comm_buffer.count = 0;
	vec_append(&reader->comm_buffer, header->comm.start, string_view_get_length(header->comm));
	vec_push(&reader->comm_buffer, '\0');

	struct profile_thread thread = {
		.comm = reader->comm_buffer.items,
		.pid = header->pid,
		.tid = header->tid,
	};
	reader->row = (struct sample_row){
		.timestamp_ns = header->timestamp_ns,
		.weight = header->period ?: 1,
		.thread = profile_intern_thread(reader->profile, thread),
		.stack = STACK_TERMINATION_UNVERIFIED, /* the root, until finish_sample() */
		.cpu = header->cpu,
	};
	reader->header_line = line;
	reader->header = *header;
	reader->has_callchain = false;
	TRY(intern_event(reader, header, &reader->row.event));
	reader->has_row = true;
	return nullptr;
}

static struct error *start_bare_sample(struct perf_script_reader *reader, struct string_view line)
{
	struct perf_script_header header;

	perf_script_parse_bare_header(line, &header);
	return start_sample(reader, line, &header);
}

static bool add_callchain_frame(struct perf_script_reader *reader, struct string_view line)
{
	if (!perf_script_stack_add_frame(&reader->stack, line))
		return false;
	reader->has_callchain = true;
	return true;
}

/* Adds `line` if it is a source line or a frame without a path, and returns whether it was. */
static bool extend_callchain(struct perf_script_reader *reader, struct string_view line)
{
	if (!char_is_blank(*line.start))
		return false;
	if (!reader->stack.callchain.count)
		add_frame_from_header(reader);
	return perf_script_stack_add_source(&reader->stack, line) ||
	       add_callchain_frame(reader, line);
}

/* Applies `line` if it is sonde's mark of a truncated stack, and returns whether it was. */
static bool parse_truncation_mark(struct perf_script_reader *reader, struct string_view line)
{
	if (!string_view_remove_prefix(&line, "# truncated: "))
		return false;

	enum stack_termination root =
		stack_termination_parse_key(line.start, string_view_get_length(line));

	if (root != STACK_TERMINATION_UNVERIFIED)
		reader->row.stack = root;
	return root != STACK_TERMINATION_UNVERIFIED;
}

/* -F srccode prints a bar, a line number that is left-aligned in 8 columns, and the source text. */
static bool is_source_code(struct string_view line)
{
	constexpr size_t NUMBER_WIDTH = 8;
	uint64_t line_number;

	if (!string_view_remove_prefix(&line, "|"))
		return false;
	line.end = line.start + MIN(string_view_get_length(line), NUMBER_WIDTH + 1);
	return string_view_parse_u64(string_view_trim(line), 10, &line_number);
}

/* Parses a `line` that is neither a comment nor an unambiguous header. */
static struct error *parse_ambiguous_line(struct perf_script_reader *reader,
					  struct string_view line)
{
	bool is_in_callchain = reader->has_row && !reader->is_after_blank_line;
	struct string_view text = perf_script_remove_trailing_fields(line);
	struct perf_script_header header;

	if (string_view_remove_prefix(&line, "PERF_RECORD_"))
		return nullptr;
	/* The fields that follow a callchain take the place of the blank line. */
	if (!string_view_get_length(text) && reader->has_callchain) {
		finish_sample(reader);
		return nullptr;
	}
	if (perf_script_parse_aligned_sample(line, &header) &&
	    !(is_in_callchain && reader->has_callchain))
		return start_sample(reader, line, &header);
	if (is_unambiguous_frame(line)) {
		if (!reader->has_headers && *line.start != '\t')
			return error_create("cannot find the boundaries between samples: "
					    "add the time field to perf script -F");
		/* In output without sample headers, blank lines separate the samples. */
		if (!reader->has_row || (reader->is_after_blank_line && !reader->has_headers))
			TRY(start_bare_sample(reader, string_view_from_string("")));
		add_callchain_frame(reader, line);
	} else if (is_in_callchain && string_view_get_length(text) &&
		   extend_callchain(reader, text)) {
		return nullptr;
	} else if (!is_in_callchain && is_next_line_a_frame(*reader->lines)) {
		reader->has_headers = true;
		return start_bare_sample(reader, line);
	} else {
		text_lines_mark_skipped(reader->lines);
	}
	return nullptr;
}

static struct error *parse_line(struct perf_script_reader *reader, struct string_view line)
{
	bool is_in_callchain = reader->has_row && !reader->is_after_blank_line;
	struct perf_script_header header;

	if (is_in_callchain && *line.start == '\t' && add_callchain_frame(reader, line))
		return nullptr;
	if ((reader->has_row && parse_truncation_mark(reader, line)) || is_source_code(line))
		return nullptr;
	if (is_comment(*reader->lines, line)) {
		parse_comment(reader->profile, line);
		return nullptr;
	}
	if (!perf_script_parse_header(line, &header))
		return parse_ambiguous_line(reader, line);
	reader->has_headers = true;
	return start_sample(reader, line, &header);
}

static struct error *check_limits(const struct perf_script_reader *reader)
{
	/* Comparing first keeps a call out of the path of each line. */
	if (unlikely(reader->stack.callchain.count > PROFILE_MAX_STACK_DEPTH))
		return profile_check_stack_depth(reader->stack.callchain.count);
	return imported_check_expansion(reader->profile, reader->stored_size);
}

static struct error *read_samples(struct perf_script_reader *reader)
{
	for (struct string_view line; text_lines_read_line(reader->lines, &line);) {
		struct error *error =
			string_view_get_length(line) ? parse_line(reader, line) : nullptr;

		error = error ?: check_limits(reader);
		if (error)
			return error_wrap(error, "line %zu", reader->lines->line_number);
		reader->is_after_blank_line = !string_view_get_length(line);
	}
	finish_sample(reader);
	return reader->profile->samples.row_count
		       ? nullptr
		       : error_create("the perf script text contains no samples");
}

struct error *perf_script_import(struct import_input input, struct profile *profile,
				 struct error **ret_warning)
{
	AUTO_TEXT_LINES struct text_lines lines;
	struct perf_script_reader reader = { .profile = profile,
					     .lines = &lines,
					     .stack = { .profile = profile },
					     .stored_size = input.stored_size };

	*ret_warning = nullptr;
	TRY(text_lines_open(&lines, input.bytes, input.size));
	reader.stack.has_paths = detect_paths(lines);

	struct error *error = read_samples(&reader);
	perf_script_stack_free(&reader.stack);
	string_table_free(&reader.event_names);
	vec_free(&reader.comm_buffer);
	TRY(error);
	text_lines_warn_skipped(&lines, "a sample or a frame of perf script");
	profile->header[HEADER_SOURCE] = "perf script text";
	profile_sort_samples(profile);
	profile->start_timestamp_ns = profile->samples.timestamp_ns[0];
	profile->end_timestamp_ns = profile->samples.timestamp_ns[profile->samples.row_count - 1];
	return nullptr;
}
