/* Counts lost samples, truncated stacks and unsymbolized frames. */
#include "analysis/profile_quality.h"

static const struct {
	const char *key, *label;
} failure_names[SYMBOLIZATION_FAILURE_COUNT] = {
	[SYMBOLIZATION_FAILURE_INVALID] = { .key = "invalid", .label = "invalid" },
	[SYMBOLIZATION_FAILURE_UNMAPPED] = { .key = "in no mapping", .label = "in no mapping" },
	[SYMBOLIZATION_FAILURE_NO_FUNCTION] = { .key = "hyperspace", .label = "in no function" },
	[SYMBOLIZATION_FAILURE_BINARY_MISSING] = { .key = "binary missing",
						   .label = "binary missing" },
	[SYMBOLIZATION_FAILURE_BINARY_CHANGED] = { .key = "binary changed",
						   .label = "binary changed" },
	[SYMBOLIZATION_FAILURE_NO_KERNEL_SYMBOLS] = { .key = "no kernel symbols",
						      .label = "no kernel symbols" },
	[SYMBOLIZATION_FAILURE_NO_JIT_SYMBOLS] = { .key = "no JIT symbols",
						   .label = "no JIT symbols" },
	[SYMBOLIZATION_FAILURE_AMBIGUOUS_JIT_SYMBOL] = { .key = "ambiguous JIT symbol",
							 .label = "ambiguous JIT symbol" },
};

const char *symbolization_failure_get_key(enum symbolization_failure failure)
{
	return failure_names[failure].key;
}

const char *symbolization_failure_get_label(enum symbolization_failure failure)
{
	return failure_names[failure].label;
}

/* Returns why `location` has no symbol, or SYMBOLIZATION_FAILURE_COUNT if nothing failed. */
static enum symbolization_failure get_location_failure(const struct profile *profile,
						       uint32_t location)
{
	const struct function *function =
		profile_symbols_get_containing_function(profile->symbols, location);
	enum image_kind kind = profile->images.items[function->image].kind;

	switch (function->status) {
	case SYMBOL_STATUS_INVALID:
		return SYMBOLIZATION_FAILURE_INVALID;
	case SYMBOL_STATUS_UNMAPPED:
		return SYMBOLIZATION_FAILURE_UNMAPPED;
	case SYMBOL_STATUS_BINARY_CHANGED:
		return kind == IMAGE_JIT ? SYMBOLIZATION_FAILURE_AMBIGUOUS_JIT_SYMBOL
					 : SYMBOLIZATION_FAILURE_BINARY_CHANGED;
	case SYMBOL_STATUS_NO_FUNCTION:
		return kind == IMAGE_JIT ? SYMBOLIZATION_FAILURE_NO_JIT_SYMBOLS
					 : SYMBOLIZATION_FAILURE_NO_FUNCTION;
	case SYMBOL_STATUS_BINARY_MISSING:
		if (kind == IMAGE_KERNEL)
			return SYMBOLIZATION_FAILURE_NO_KERNEL_SYMBOLS;
		return kind == IMAGE_JIT ? SYMBOLIZATION_FAILURE_NO_JIT_SYMBOLS
					 : SYMBOLIZATION_FAILURE_BINARY_MISSING;
	default:
		return SYMBOLIZATION_FAILURE_COUNT;
	}
}

/* A child's id is higher than its parent's, so one backward pass sums every subtree. */
static void count_stacks(struct profile_quality *quality, const struct stack_weights *weights)
{
	const struct profile *profile = quality->profile;
	AUTO_FREE uint64_t *descendant_sample_count =
		xcalloc(profile->nodes.count, sizeof(*descendant_sample_count));
	AUTO_FREE uint8_t *failure_by_location = xmalloc(profile->locations.count);

	for (size_t location = 0; location < profile->locations.count; location++)
		failure_by_location[location] = get_location_failure(profile, location);
	for (size_t stack = weights->totals_by_stack.count; stack--;) {
		struct stack_node node = profile->nodes.items[stack];
		uint64_t self = weights->totals_by_stack.items[stack].sample_count,
			 total = descendant_sample_count[stack] + self;

		if (stack < STACK_TERMINATION_COUNT)
			quality->sample_count_by_termination[stack] = total;
		if (stack_is_root(stack) || !total)
			continue;
		descendant_sample_count[node.parent] += total;
		quality->frame_count += total;

		enum symbolization_failure failure = failure_by_location[node.location];
		if (failure != SYMBOLIZATION_FAILURE_COUNT) {
			quality->failed_frame_count[failure] += total;
			quality->failed_leaf_count[failure] += self;
		}
	}
}

struct profile_quality profile_quality_compute(const struct profile *profile,
					       const struct stack_weights *weights)
{
	struct profile_quality quality = { .profile = profile,
					   .stored_count = weights->total.sample_count };

	for (size_t cause = RECORDING_STAT_LOST_RING_FULL; cause <= RECORDING_STAT_LOST_CORRUPT;
	     cause++)
		quality.lost_count += profile->stats[cause];
	quality.total_sample_count =
		quality.lost_count + MAX(quality.stored_count, profile->written_sample_count +
								       profile->samples.row_count);
	vec_foreach(event, &profile->events)
		quality.total_sample_count += event->filtered.sample_count;
	count_stacks(&quality, weights);
	return quality;
}
