/* Imports folded stacks: one line for each stack, with frames separated by ';' and then a count. */
#include <stdckdint.h>

#include "base/log.h"
#include "base/text_lines.h"
#include "import/imported.h"
#include "import/readers.h"
#include "profile/folded_label.h"
#include "profile/limits.h"

/* In a file with fractional counts, a weight is in millionths of a sample. */
constexpr uint64_t FRACTION_SCALE = 1000000;
constexpr uint64_t BILLION = 1000000000;
constexpr size_t LONG_LINE_BYTES = 64 * KIB;
constexpr char NO_FRAMES_LABEL[] = "[no frames]";

/* The properties of a file that only a pass over all its lines can determine. */
struct folded_layout {
	size_t stack_line_count;  /* lines that end in a count */
	size_t nested_line_count; /* those that also have more than one frame */
	size_t other_line_count, indented_line_count;
	bool has_comm, has_fractions;
	/* Every line has two counts: before and after. */
	bool is_differential;
};

struct folded_reader {
	struct profile *profile;
	struct folded_layout layout;
	struct string_table labels;
	u32_vec location_by_label;
	uint32_t image_by_kind[IMAGE_KIND_COUNT]; /* 0 if not added yet */
	uint64_t stored_size, total_weight;
};

/* The stack may be empty, but a blank must precede the count. */
static bool remove_count(struct string_view *line, struct decimal *ret)
{
	struct string_view stack = string_view_trim(*line);
	struct string_view count = string_view_remove_last_word(&stack);
	bool has_separator = count.start > line->start;

	*line = stack;
	return has_separator && string_view_parse_decimal(count, ret);
}

static struct string_view remove_first_label(struct string_view *stack)
{
	const char *semicolon = memchr(stack->start, ';', string_view_get_length(*stack));
	struct string_view label = { stack->start, semicolon ?: stack->end };

	stack->start = semicolon ? semicolon + 1 : stack->end;
	return string_view_trim(label);
}

/* Returns the reason in a "[truncated: REASON]" label, or else STACK_TERMINATION_UNVERIFIED. */
static enum stack_termination parse_truncation_label(struct string_view label)
{
	bool is_truncation_label = string_view_remove_prefix(&label, "[truncated: ") &&
				   string_view_remove_suffix(&label, "]");

	return is_truncation_label
		       ? stack_termination_parse_key(label.start, string_view_get_length(label))
		       : STACK_TERMINATION_UNVERIFIED;
}

/*
 * A thread's name may start with "# " too. Its line then has frames and a count, and unlike in
 * prose, no space follows the semicolon.
 */
static bool is_comment(struct string_view line)
{
	struct decimal count;

	if (!text_lines_is_comment(line))
		return false;

	const char *semicolon = memchr(line.start, ';', string_view_get_length(line));

	return !semicolon || !remove_count(&line, &count) || char_is_blank(semicolon[1]);
}

static bool read_stack_line(struct text_lines *lines, struct string_view *ret)
{
	while (text_lines_read_line(lines, ret)) {
		if (string_view_get_length(*ret) && !is_comment(string_view_trim(*ret)))
			return true;
	}
	return false;
}

static void add_line_to_layout(struct folded_layout *layout, struct string_view line)
{
	struct decimal after_count, before_count;

	if (char_is_blank(*line.start))
		layout->indented_line_count++;
	if (!remove_count(&line, &after_count)) {
		layout->other_line_count++;
		return;
	}

	struct string_view stack = line;
	if (!remove_count(&stack, &before_count))
		layout->is_differential = false;
	if (after_count.billionths || (layout->is_differential && before_count.billionths))
		layout->has_fractions = true;
	layout->stack_line_count++;
	remove_first_label(&line);
	if (string_view_get_length(line))
		layout->nested_line_count++;

	/* Only sonde's own root labels prove that the label before them is a command name. */
	struct string_view second_label = remove_first_label(&line);
	if (string_view_equals(second_label, NO_FRAMES_LABEL) ||
	    parse_truncation_label(second_label) != STACK_TERMINATION_UNVERIFIED)
		layout->has_comm = true;
}

/* Examines at most `max_line_count` stack lines. */
static struct folded_layout detect_layout(struct text_lines lines, uint64_t max_line_count)
{
	struct folded_layout layout = { .is_differential = true };

	for (struct string_view line;
	     layout.stack_line_count + layout.other_line_count < max_line_count &&
	     read_stack_line(&lines, &line);)
		add_line_to_layout(&layout, line);
	/* A single line is ambiguous, because its last function name may end in a number. */
	if (layout.stack_line_count < 2)
		layout.is_differential = false;
	return layout;
}

/* perf script indents its frames, and the samples that have no callchain. */
static bool has_only_stack_lines(struct text_lines lines)
{
	struct folded_layout layout = detect_layout(lines, UINT64_MAX);

	return layout.nested_line_count && !layout.other_line_count && !layout.indented_line_count;
}

bool folded_detect_strictly(const void *head, size_t size)
{
	const char *last_newline = memrchr(head, '\n', size);

	/* The last line of a large file's head is incomplete. */
	if (size >= LONG_LINE_BYTES && last_newline)
		size = last_newline - (const char *)head;
	return text_lines_match(head, size, has_only_stack_lines);
}

/* One stack may be longer than the head of the file, so that its count is not in `lines`. */
static bool ends_in_long_stack(struct text_lines lines)
{
	struct string_view last_line = {};

	for (struct string_view line; read_stack_line(&lines, &line);)
		last_line = line;
	return string_view_get_length(last_line) >= LONG_LINE_BYTES &&
	       memchr(last_line.start, ';', string_view_get_length(last_line));
}

static bool is_folded_text(struct text_lines lines)
{
	struct folded_layout layout = detect_layout(lines, UINT64_MAX);

	return layout.stack_line_count > layout.other_line_count ||
	       4 * layout.nested_line_count > layout.other_line_count || ends_in_long_stack(lines);
}

bool folded_detect(const void *head, size_t size)
{
	return text_lines_match(head, size, is_folded_text);
}

static uint32_t intern_image(struct folded_reader *reader, enum image_kind kind)
{
	struct profile_image image = { .path = kind == IMAGE_JIT ? "[jit]" : "[kernel]",
				       .kind = kind };

	if (!reader->image_by_kind[kind])
		reader->image_by_kind[kind] = profile_add_image(reader->profile, image);
	return reader->image_by_kind[kind];
}

static bool parse_address_label(struct string_view label, const char *prefix, uint64_t *ret)
{
	return string_view_remove_prefix(&label, prefix) &&
	       string_view_remove_suffix(&label, "]") && string_view_parse_u64(label, 16, ret);
}

static uint32_t add_location(struct folded_reader *reader, struct string_view label)
{
	struct location location = {};

	/* _[i] marks an inlined Java method, which is compiled code like its caller. */
	if (string_view_remove_suffix(&label, "_[k]"))
		location.image = intern_image(reader, IMAGE_KERNEL);
	else if (string_view_remove_suffix(&label, "_[j]") ||
		 string_view_remove_suffix(&label, "_[i]"))
		location.image = intern_image(reader, IMAGE_JIT);

	if (parse_address_label(label, "[invalid 0x", &location.offset))
		location.kind = LOCATION_INVALID;
	if (location.kind == LOCATION_INVALID ||
	    (!location.image && parse_address_label(label, "[unknown 0x", &location.offset)))
		label.end = label.start;

	AUTO_FREE char *name = folded_label_unescape(label);
	struct imported_frame frame = { .name = imported_intern_name(
						reader->profile, string_view_from_string(name)) };

	return imported_add_location(reader->profile, location, location.offset, &frame, 1);
}

static uint32_t intern_location(struct folded_reader *reader, struct string_view label)
{
	uint32_t id = string_table_intern_bytes(&reader->labels, label.start,
						string_view_get_length(label));

	if (id > reader->location_by_label.count)
		vec_push(&reader->location_by_label, add_location(reader, label));
	return reader->location_by_label.items[id - 1];
}

static struct error *intern_stack(struct folded_reader *reader, struct string_view stack,
				  uint32_t *ret)
{
	struct string_view remaining = stack;

	*ret = parse_truncation_label(remove_first_label(&remaining));
	if (*ret != STACK_TERMINATION_UNVERIFIED)
		stack = remaining;
	if (string_view_equals(stack, NO_FRAMES_LABEL))
		return nullptr;
	for (size_t depth = 1; string_view_get_length(stack); depth++) {
		struct string_view label = remove_first_label(&stack);

		if (unlikely(depth > PROFILE_MAX_STACK_DEPTH))
			return profile_check_stack_depth(depth);
		if (!string_view_get_length(label))
			label = string_view_from_string("[unknown]");
		*ret = profile_intern_node(reader->profile, *ret, intern_location(reader, label));
	}
	return nullptr;
}

static uint32_t parse_thread(struct folded_reader *reader, struct string_view *stack)
{
	struct string_view label =
		reader->layout.has_comm ? remove_first_label(stack) : string_view_from_string("");
	AUTO_FREE char *comm = folded_label_unescape(label);

	return profile_intern_thread(
		reader->profile,
		(struct profile_thread){ .comm = comm, .pid = NO_ID, .tid = NO_ID });
}

static struct error *add_sample(struct folded_reader *reader, struct sample_row row,
				struct decimal count)
{
	uint64_t scale = reader->profile->events.items[row.event].period;
	uint64_t fraction = (count.billionths * scale + BILLION - 1) / BILLION;

	if (ckd_mul(&row.weight, count.integer_part, scale) ||
	    ckd_add(&row.weight, row.weight, fraction) ||
	    ckd_add(&reader->total_weight, reader->total_weight, row.weight))
		return error_create("the sum of the counts overflows 64 bits");
	if (!row.weight)
		return nullptr;

	uint64_t rounded_count =
		count.billionths >= BILLION / 2 ? count.integer_part + 1 : count.integer_part;

	profile_add_aggregated_sample(reader->profile, &row, MAX(rounded_count, 1));
	return nullptr;
}

static struct error *read_stacks(struct folded_reader *reader, struct text_lines *lines)
{
	bool is_differential = reader->layout.is_differential;

	for (struct string_view line; read_stack_line(lines, &line);) {
		struct sample_row row = { .cpu = NO_ID };
		struct decimal counts[2] = {};

		if (!remove_count(&line, &counts[0]) ||
		    (is_differential && !remove_count(&line, &counts[1]))) {
			text_lines_mark_skipped(lines);
			continue;
		}
		row.thread = parse_thread(reader, &line);
		TRY(error_wrap(intern_stack(reader, line, &row.stack), "line %zu",
			       lines->line_number));
		for (size_t event = 0; event < reader->profile->events.count; event++) {
			row.event = event;
			TRY(error_wrap(add_sample(reader, row, counts[event]), "line %zu",
				       lines->line_number));
		}
		TRY(imported_check_expansion(reader->profile, reader->stored_size));
	}
	return nullptr;
}

static void add_events(struct profile *profile, const struct folded_layout *layout)
{
	struct profile_event event = {
		.name = layout->is_differential ? "after" : "samples",
		.period = layout->has_fractions ? FRACTION_SCALE : 1,
		.flags = PROFILE_EVENT_FLAG_STACKS | PROFILE_EVENT_FLAG_DEFAULT,
	};

	profile_add_event(profile, event);
	if (layout->is_differential) {
		event.name = "before";
		event.flags = PROFILE_EVENT_FLAG_STACKS;
		profile_add_event(profile, event);
	}
}

struct error *folded_import(struct import_input input, struct profile *profile,
			    struct error **ret_warning)
{
	AUTO_TEXT_LINES struct text_lines lines;

	*ret_warning = nullptr;
	TRY(text_lines_open(&lines, input.bytes, input.size));

	struct folded_reader reader = {
		.profile = profile,
		.layout = detect_layout(lines, expansion_get_max_item_count(input.stored_size) + 1),
		.stored_size = input.stored_size,
	};

	TRY(expansion_check_item_count(reader.layout.stack_line_count +
					       reader.layout.other_line_count,
				       input.stored_size));
	profile->header[HEADER_SOURCE] = "folded stacks";
	add_events(profile, &reader.layout);

	struct error *error = read_stacks(&reader, &lines);
	string_table_free(&reader.labels);
	vec_free(&reader.location_by_label);
	TRY(error);
	text_lines_warn_skipped(&lines, "a stack and a count such as 12 or 1.5");
	if (reader.layout.is_differential)
		log_info("every line ends in two numbers, which are read as the events 'before' "
			 "and 'after': "
			 "if the first is part of a name, write the space before it "
			 "as " FOLDED_ESCAPED_SPACE);
	if (reader.layout.has_fractions)
		log_info("the counts are fractional: percentages use the exact values, and "
			 "sample counts are rounded");
	return nullptr;
}
