/* Converts the callchain of a `perf script` sample to locations and stack nodes. */
#include "import/perf_script_stack.h"

#include "base/string.h"
#include "import/imported.h"

constexpr char INLINED_SUFFIX[] = " (inlined)";

static uint32_t intern_string(struct perf_script_stack *stack, struct string_view string)
{
	return string_table_intern_bytes(&stack->strings, string.start,
					 string_view_get_length(string));
}

bool perf_script_stack_add_frame(struct perf_script_stack *stack, struct string_view line)
{
	uint32_t id = string_table_intern_bytes(&stack->frame_lines, line.start,
						string_view_get_length(line));

	if (id > stack->frames.count) {
		struct perf_script_cached_frame cached_frame = { .location = NO_ID };

		cached_frame.is_valid =
			perf_script_parse_frame(line, stack->has_paths, &cached_frame.frame);
		vec_push(&stack->frames, cached_frame);
	}
	if (!id || !stack->frames.items[id - 1].is_valid)
		return false;
	vec_push(&stack->callchain, (struct perf_script_callchain_entry){ .frame_id = id });
	return true;
}

/* A source line is two spaces and then FILE:LINE, or IMAGE[ADDRESS] if perf has no line. */
bool perf_script_stack_add_source(struct perf_script_stack *stack, struct string_view line)
{
	if (!stack->callchain.count || !string_view_remove_prefix(&line, "  ") ||
	    char_is_blank(*line.start))
		return false;

	struct string_view position = line;
	string_view_remove_suffix(&position, INLINED_SUFFIX);
	if (!memchr(position.start, ':', string_view_get_length(position)) &&
	    !string_view_remove_suffix(&position, "]"))
		return false;
	vec_get_last(&stack->callchain)->source_id = intern_string(stack, line);
	return true;
}

static struct perf_script_cached_frame *
get_cached_frame(struct perf_script_stack *stack, const struct perf_script_callchain_entry *entry)
{
	return &stack->frames.items[entry->frame_id - 1];
}

static bool is_inlined(struct perf_script_stack *stack,
		       const struct perf_script_callchain_entry *entry)
{
	return string_view_equals(get_cached_frame(stack, entry)->frame.path, "inlined") ||
	       (entry->source_id &&
		string_ends_with(string_table_get(&stack->strings, entry->source_id),
				 INLINED_SUFFIX));
}

/* Without the dso field, only its address shows that a function is in the kernel. */
static struct string_view get_image_path(const struct perf_script_frame *frame)
{
	constexpr uint64_t KERNEL_START = 0xffff000000000000;
	bool has_path =
		string_view_get_length(frame->path) && !string_view_equals(frame->path, "inlined");

	if (has_path)
		return frame->path;
	return string_view_from_string(frame->address >= KERNEL_START &&
						       string_view_get_length(frame->symbol)
					       ? "[kernel.kallsyms]"
					       : "");
}

static uint32_t intern_image(struct perf_script_stack *stack, const struct perf_script_frame *frame)
{
	uint32_t id = intern_string(stack, get_image_path(frame));
	uint32_t image = map_get(&stack->image_by_path_id, id);

	if (image)
		return image;

	const char *path = string_table_get(&stack->strings, id);
	enum image_kind kind = imported_classify_image(path, frame->address);

	if (kind != IMAGE_NONE) {
		image = profile_add_image(stack->profile,
					  (struct profile_image){ .path = path, .kind = kind });
		map_put(&stack->image_by_path_id, id, image);
	}
	return image;
}

static struct imported_frame make_frame(struct perf_script_stack *stack,
					const struct perf_script_callchain_entry *entry)
{
	struct imported_frame frame = {
		.name = imported_intern_name(stack->profile,
					     get_cached_frame(stack, entry)->frame.symbol),
	};
	struct string_view source =
		string_view_from_string(string_table_get(&stack->strings, entry->source_id));
	uint64_t line;

	string_view_remove_suffix(&source, INLINED_SUFFIX);
	const char *colon = memrchr(source.start, ':', string_view_get_length(source));
	if (colon &&
	    string_view_parse_u64((struct string_view){ colon + 1, source.end }, 10, &line) &&
	    line) {
		frame.file = imported_intern_name(stack->profile,
						  (struct string_view){ source.start, colon });
		frame.line = line;
	}
	return frame;
}

static uint32_t add_location(struct perf_script_stack *stack,
			     const struct perf_script_callchain_entry *entries, size_t entry_count)
{
	const struct perf_script_frame *containing_frame =
		&get_cached_frame(stack, &entries[entry_count - 1])->frame;
	AUTO_FREE struct imported_frame *frames = xcalloc(entry_count, sizeof(*frames));
	struct location location = {
		.offset = containing_frame->address,
		.image = intern_image(stack, containing_frame),
	};

	for (size_t index = 0; index < entry_count; index++)
		frames[index] = make_frame(stack, &entries[index]);
	if (string_view_equals(containing_frame->symbol, "[invalid]")) {
		location.kind = LOCATION_INVALID;
		frames[entry_count - 1].name = 0;
	}
	return imported_add_location(stack->profile, location,
				     containing_frame->address - containing_frame->symbol_offset,
				     frames, entry_count);
}

static uint32_t intern_location(struct perf_script_stack *stack,
				const struct perf_script_callchain_entry *entries,
				size_t entry_count)
{
	if (entry_count == 1 && !entries->source_id) {
		struct perf_script_cached_frame *cached_frame = get_cached_frame(stack, entries);

		if (cached_frame->location == NO_ID)
			cached_frame->location = add_location(stack, entries, 1);
		return cached_frame->location;
	}

	uint32_t id = string_table_intern_bytes(&stack->inline_groups, (const char *)entries,
						entry_count * sizeof(*entries));
	if (id > stack->location_by_inline_group.count)
		vec_push(&stack->location_by_inline_group,
			 add_location(stack, entries, entry_count));
	return stack->location_by_inline_group.items[id - 1];
}

uint32_t perf_script_stack_finish(struct perf_script_stack *stack, enum stack_termination root)
{
	const struct perf_script_callchain_entry *callchain = stack->callchain.items;
	uint32_t node = root;

	while (stack->callchain.count) {
		size_t end_index = stack->callchain.count;
		size_t first_index = end_index - 1;
		uint64_t address = get_cached_frame(stack, &callchain[first_index])->frame.address;

		/* Inlined frames at the same address belong to one location. */
		while (first_index &&
		       get_cached_frame(stack, &callchain[first_index - 1])->frame.address ==
			       address &&
		       is_inlined(stack, &callchain[first_index - 1]))
			first_index--;
		node = profile_intern_node(
			stack->profile, node,
			intern_location(stack, callchain + first_index, end_index - first_index));
		stack->callchain.count = first_index;
	}
	return node;
}

void perf_script_stack_free(struct perf_script_stack *stack)
{
	vec_free(&stack->callchain);
	string_table_free(&stack->frame_lines);
	string_table_free(&stack->strings);
	vec_free(&stack->frames);
	string_table_free(&stack->inline_groups);
	vec_free(&stack->location_by_inline_group);
	map_free(&stack->image_by_path_id);
}
