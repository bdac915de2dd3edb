/* Interns functions and stores the source frames of locations. */
#include "profile/symbols.h"

static bool is_same_function(const void *owner, uint32_t id, const void *key)
{
	const struct profile_symbols *symbols = owner;
	const struct function *left = &symbols->functions.items[id];
	const struct function *right = key;

	return left->start == right->start && left->name == right->name &&
	       left->image == right->image && left->status == right->status &&
	       left->size == right->size && left->bias == right->bias;
}

uint32_t profile_symbols_intern_function(struct profile_symbols *symbols,
					 const struct function *function)
{
	uint64_t hash = hash_from_pair(function->start,
				       bits_pack_u32_pair(function->name, function->image));
	uint32_t id = intern_index_find_or_insert(&symbols->function_index, hash, is_same_function,
						  symbols, function, symbols->functions.count);

	if (id == symbols->functions.count)
		vec_push(&symbols->functions, *function);
	return id;
}

struct source_frame *profile_symbols_add_frames(struct profile_symbols *symbols, uint32_t location,
						size_t frame_count)
{
	vec_grow_zeroed(&symbols->spans, (size_t)location + 1);
	symbols->spans.items[location] = (struct frame_span){ symbols->frames.count, frame_count };
	return vec_extend(&symbols->frames, frame_count);
}

void profile_symbols_set_frames(struct profile_symbols *symbols, uint32_t location,
				const struct source_frame *frames, size_t frame_count)
{
	memcpy(profile_symbols_add_frames(symbols, location, frame_count), frames,
	       frame_count * sizeof(*frames));
}

void profile_symbols_remove_inlined(struct profile_symbols *symbols)
{
	vec_foreach(span, &symbols->spans)
		*span = (struct frame_span){ span->first_index + span->count - 1, 1 };
}

void profile_symbols_free(struct profile_symbols *symbols)
{
	string_table_free(&symbols->strings);
	vec_free(&symbols->functions);
	intern_index_free(&symbols->function_index);
	vec_free(&symbols->frames);
	vec_free(&symbols->spans);
}
