/* Checks names and stacks against the limits of a loaded profile. */
#include "profile/limits.h"

/* With their inlined calls, all stack nodes may have this many frames, or this many on average. */
constexpr size_t FRAME_COUNT_ALLOWANCE = BIT(21);
constexpr size_t MAX_MEAN_INLINE_DEPTH = 16;

/* The copies of names from this length may total the allowance plus a multiple of all names. */
constexpr size_t LONG_NAME_LENGTH = 4 * KIB;
constexpr size_t NAME_COPY_ALLOWANCE_BYTES = 32 * MIB;
constexpr size_t MAX_MEAN_NAME_COPY_COUNT = 16;

static struct error *check_limit(const char *quantity, size_t value, size_t limit, const char *unit)
{
	if (likely(value <= limit))
		return nullptr;
	return error_create("%s exceeds the limit of %zu %s", quantity, limit, unit);
}

struct error *profile_check_stack_depth(size_t depth)
{
	return check_limit("the depth of a stack", depth, PROFILE_MAX_STACK_DEPTH, "frames");
}

struct error *profile_check_inline_depth(size_t depth)
{
	return check_limit("the inline depth of a location", depth, PROFILE_MAX_INLINE_DEPTH,
			   "frames");
}

struct error *profile_check_symbol_length(size_t length)
{
	return check_limit("the name of a function or source file", length,
			   PROFILE_MAX_SYMBOL_LENGTH, "bytes");
}

struct error *profile_check_label_length(size_t length)
{
	return check_limit("the name of a thread, image or event", length, PROFILE_MAX_LABEL_LENGTH,
			   "bytes");
}

/* Reports and exports copy a function's names for each image and source file that it occurs in. */
static struct error *check_name_copies(const struct profile *profile)
{
	const struct profile_symbols *symbols = profile->symbols;
	AUTO(string_table_free) struct string_table combinations = {};
	size_t copied_bytes = 0, limit_bytes = NAME_COPY_ALLOWANCE_BYTES, max_length = 0;

	vec_foreach(string, &symbols->strings.entries) {
		limit_bytes += MAX_MEAN_NAME_COPY_COUNT * string->length;
		max_length = MAX(max_length, string->length);
	}
	if (max_length < LONG_NAME_LENGTH)
		return nullptr;
	vec_foreach(frame, &symbols->frames) {
		const struct function *function = &symbols->functions.items[frame->function];
		size_t length = string_table_get_entry(&symbols->strings, function->name).length +
				string_table_get_entry(&symbols->strings, frame->file).length;
		/* Equal paths have the same address. */
		uint64_t key[] = { function->name, frame->file,
				   (uintptr_t)profile->images.items[function->image].path };
		uint32_t next_id = string_table_get_count(&combinations);

		if (length >= LONG_NAME_LENGTH &&
		    string_table_intern_bytes(&combinations, (const char *)key, sizeof(key)) ==
			    next_id)
			copied_bytes += length;
	}
	return check_limit("the size of the long names that functions and images share",
			   copied_bytes, limit_bytes, "bytes");
}

struct error *profile_check_names(const struct profile *profile)
{
	vec_foreach(string, &profile->symbols->strings.entries)
		TRY(profile_check_symbol_length(string->length));
	vec_foreach(thread, &profile->threads)
		TRY(profile_check_label_length(strlen(thread->comm)));
	vec_foreach(image, &profile->images)
		TRY(profile_check_label_length(strlen(image->path)));
	vec_foreach(event, &profile->events)
		TRY(profile_check_label_length(strlen(event->name)));
	return check_name_copies(profile);
}

struct error *profile_check_stacks(const struct profile *profile)
{
	AUTO_FREE uint32_t *depth_by_node = xcalloc(profile->nodes.count, sizeof(*depth_by_node));
	size_t total_frame_count = 0;

	vec_foreach(span, &profile->symbols->spans)
		TRY(profile_check_inline_depth(span->count));
	for (size_t id = STACK_ROOT_COUNT; id < profile->nodes.count; id++) {
		struct stack_node node = profile->nodes.items[id];
		uint32_t frame_count = profile->symbols->spans.items[node.location].count;

		depth_by_node[id] = depth_by_node[node.parent] + frame_count;
		total_frame_count += frame_count;
		TRY(profile_check_stack_depth(depth_by_node[id]));
	}
	return check_limit("the size of the call tree with its inlined calls", total_frame_count,
			   MAX(FRAME_COUNT_ALLOWANCE, MAX_MEAN_INLINE_DEPTH * profile->nodes.count),
			   "frames");
}
