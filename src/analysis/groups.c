/*
 * Sums samples by group keys. A sample group is one value of the sample keys, a frame group is one
 * value of the frame keys, and a row is a pair of them. The sample groups are processed one at a
 * time, so a frame group needs only one accumulator.
 */
#include "analysis/groups.h"

#include "analysis/group_sort.h"
#include "analysis/inclusive_totals.h"
#include "base/bits.h"
#include "base/map.h"
#include "base/sort.h"

constexpr size_t PREFETCH_DISTANCE = 16;

/* The frame group of the samples that have no frames. */
constexpr uint32_t FRAME_GROUP_NO_FRAMES = 0;

struct frame_group {
	/* The sampled frame with the lowest address, which represents the group. */
	struct group_member representative;
	/* The index of the group's latest row plus one. That row may be of an earlier sample group.
	 */
	size_t row_index_plus_one;
	struct inclusive_totals inclusive;
};

struct builder {
	const struct group_source *source;
	const struct grouping *grouping;
	group_table rows;
	/* Gives an id to each distinct tuple of key values. */
	struct string_table key_tuples;
	VEC(struct frame_group) frame_groups;
	uint32_t *frame_group_by_frame;

	/* The remaining members describe the current sample group. */
	struct group_member sample_group;
	size_t first_row_index;
	/* The frame group of each row from `first_row_index` on. */
	u32_vec active_frame_groups;
	struct stack_preorder preorder;
};

/* Returns the id of the values of `member` for the keys in `key_mask`, or 0 if none is selected. */
static uint32_t intern_key_tuple(struct builder *builder, const struct group_member *member,
				 uint64_t key_mask)
{
	uint64_t identities[GROUP_KEY_COUNT];
	size_t key_count = 0;

	for (key_mask &= builder->grouping->key_mask; key_mask; key_mask &= key_mask - 1) {
		enum group_key key = bits_count_trailing_zeros(key_mask);

		identities[key_count++] =
			group_key_get_value(builder->source, member, key).identity;
	}
	if (!key_count)
		return 0;
	return string_table_intern_bytes(&builder->key_tuples, (const char *)identities,
					 key_count * sizeof(*identities));
}

static uint32_t intern_frame_group(struct builder *builder, const struct group_member *member)
{
	uint32_t group = saturating_sub(intern_key_tuple(builder, member, FRAME_KEY_MASK), 1);

	if (group == builder->frame_groups.count)
		vec_push(&builder->frame_groups,
			 (struct frame_group){ .representative.location = NO_ID });
	return group;
}

static void create_frame_groups(struct builder *builder)
{
	const struct profile_symbols *symbols = builder->source->profile->symbols;

	builder->frame_group_by_frame = xcalloc(symbols->frames.count, sizeof(uint32_t));
	/* The first group is FRAME_GROUP_NO_FRAMES. */
	intern_frame_group(builder, &(struct group_member){ .location = NO_ID });
	for (uint32_t location = 0; location < symbols->spans.count; location++) {
		struct frame_span span = symbols->spans.items[location];

		for (size_t frame = span.first_index; frame < span.first_index + span.count;
		     frame++) {
			struct group_member member = { .location = location,
						       .frame = &symbols->frames.items[frame] };

			builder->frame_group_by_frame[frame] = intern_frame_group(builder, &member);
		}
	}
}

static void select_representatives(struct builder *builder)
{
	const struct profile *profile = builder->source->profile;
	const struct location *locations = profile->locations.items;
	AUTO_FREE bool *is_location_sampled = xcalloc(profile->locations.count, sizeof(bool));
	AUTO_FREE bool *is_node_sampled =
		stack_weights_find_sampled(builder->source->weights, profile);

	for (size_t stack = STACK_ROOT_COUNT; stack < profile->nodes.count; stack++)
		is_location_sampled[profile->nodes.items[stack].location] |= is_node_sampled[stack];
	for (uint32_t location = 0; location < profile->symbols->spans.count; location++) {
		struct frame_span span = profile->symbols->spans.items[location];

		if (!is_location_sampled[location])
			continue;
		for (size_t frame = span.first_index; frame < span.first_index + span.count;
		     frame++) {
			uint32_t group = builder->frame_group_by_frame[frame];
			struct group_member *lowest =
				&builder->frame_groups.items[group].representative;

			if (lowest->frame &&
			    locations[lowest->location].offset <= locations[location].offset)
				continue;
			lowest->location = location;
			lowest->frame = &profile->symbols->frames.items[frame];
		}
	}
}

/* Returns frame group `group_id`, after creating its row in the current sample group if needed. */
static inline struct frame_group *activate_frame_group(struct builder *builder, uint32_t group_id)
{
	struct frame_group *group = &builder->frame_groups.items[group_id];

	if (likely(group->row_index_plus_one > builder->first_row_index))
		return group;

	struct group_member member = builder->sample_group;
	member.location = group->representative.location;
	member.frame = group->representative.frame;
	vec_push(&builder->rows, (struct group_row){ .member = member });
	vec_push(&builder->active_frame_groups, group_id);
	group->row_index_plus_one = builder->rows.count;
	group->inclusive = (struct inclusive_totals){};
	return group;
}

static void add_stack(struct builder *builder, uint32_t stack, struct sample_totals totals)
{
	const struct profile *profile = builder->source->profile;
	struct group_member leaf = group_member_get_leaf(profile, builder->sample_group, stack);
	uint32_t group_id = FRAME_GROUP_NO_FRAMES;

	if (leaf.frame)
		group_id =
			builder->frame_group_by_frame[leaf.frame - profile->symbols->frames.items];

	const struct frame_group *group = activate_frame_group(builder, group_id);
	struct group_row *row = &builder->rows.items[group->row_index_plus_one - 1];

	sample_totals_add(&row->self, totals);
	if (builder->grouping->with_details)
		vec_push(&row->details, (struct group_detail){ leaf, totals });
	if (stack_is_root(stack) || !(builder->grouping->key_mask & FRAME_KEY_MASK))
		sample_totals_add(&row->total, totals);
	else
		stack_preorder_add_stack(&builder->preorder, stack, totals);
}

/* Adds the subtree of `node` to the frame group of each of its frames. */
static void add_subtree(struct builder *builder, uint32_t node)
{
	const struct profile *profile = builder->source->profile;
	struct frame_span span = profile->symbols->spans.items[profile->nodes.items[node].location];

	for (size_t frame = span.first_index + span.count; frame-- > span.first_index;) {
		struct frame_group *group =
			activate_frame_group(builder, builder->frame_group_by_frame[frame]);

		inclusive_totals_add(&group->inclusive, &builder->preorder.subtrees[node]);
	}
}

/* Computes the inclusive totals of the rows of the current sample group. */
static void finish_sample_group(struct builder *builder)
{
	struct stack_preorder *preorder = &builder->preorder;

	stack_preorder_sort(preorder);
	for (size_t index = 0; index < preorder->order.count; index++) {
		size_t prefetch_index = MIN(index + PREFETCH_DISTANCE, preorder->order.count - 1);
		uint32_t prefetch_node = preorder->order.items[prefetch_index];

		__builtin_prefetch(&preorder->subtrees[prefetch_node]);
		__builtin_prefetch(&preorder->nodes[prefetch_node]);
		add_subtree(builder, preorder->order.items[index]);
	}
	vec_foreach(group_id, &builder->active_frame_groups) {
		const struct frame_group *group = &builder->frame_groups.items[*group_id];

		sample_totals_add(&builder->rows.items[group->row_index_plus_one - 1].total,
				  group->inclusive.total);
	}
}

static void start_sample_group(struct builder *builder)
{
	stack_preorder_clear(&builder->preorder);
	builder->active_frame_groups.count = 0;
	builder->first_row_index = builder->rows.count;
}

static struct group_member get_sample_member(const struct sample_table *samples, size_t row)
{
	return (struct group_member){ .thread = samples->thread[row],
				      .cpu = samples->cpu[row],
				      .location = NO_ID };
}

/* Returns pairs of a sample group id and a sample row, sorted by group. The caller frees them. */
static u64_pair_vec sort_samples_by_group(struct builder *builder)
{
	const struct sample_table *samples = &builder->source->profile->samples;
	AUTO(map_free) struct map group_by_thread_and_cpu = {};
	u64_pair_vec order = {};

	vec_reserve(&order, samples->row_count);
	for (size_t row = 0; row < samples->row_count; row++) {
		struct group_member member = get_sample_member(samples, row);
		uint64_t key = bits_pack_u32_pair(member.thread, member.cpu);
		uint32_t group_id = map_get_id(&group_by_thread_and_cpu, key);

		if (group_id == NO_ID) {
			group_id = intern_key_tuple(builder, &member, SAMPLE_KEY_MASK);
			map_put_id(&group_by_thread_and_cpu, key, group_id);
		}
		if (stack_weights_get_row_totals(builder->source->weights, samples, row)
			    .sample_count)
			vec_push(&order, (struct u64_pair){ group_id, row });
	}
	u64_pairs_sort(order.items, order.count);
	return order;
}

static void add_each_sample_group(struct builder *builder)
{
	const struct sample_table *samples = &builder->source->profile->samples;
	AUTO_VEC(u64_pair_vec) order = sort_samples_by_group(builder);

	for (size_t index = 0; index < order.count;) {
		uint64_t group_id = order.items[index].key;

		start_sample_group(builder);
		for (; index < order.count && order.items[index].key == group_id; index++) {
			size_t row = order.items[index].value;

			builder->sample_group = get_sample_member(samples, row);
			add_stack(builder, samples->stack[row],
				  stack_weights_get_row_totals(builder->source->weights, samples,
							       row));
		}
		finish_sample_group(builder);
	}
}

/* Without sample keys, the totals by stack suffice, and no sample row is read. */
static void add_single_sample_group(struct builder *builder)
{
	const struct stack_weights *weights = builder->source->weights;

	for (size_t stack = 0; stack < weights->totals_by_stack.count; stack++) {
		if (weights->totals_by_stack.items[stack].sample_count)
			add_stack(builder, stack, weights->totals_by_stack.items[stack]);
	}
	finish_sample_group(builder);
}

group_table group_table_create(const struct group_source *source, const struct grouping *grouping)
{
	const struct profile *profile = source->profile;
	struct builder builder = {
		.source = source,
		.grouping = grouping,
		.preorder = stack_preorder_create(profile->nodes.items, profile->nodes.count),
	};

	create_frame_groups(&builder);
	select_representatives(&builder);
	if (grouping->key_mask & SAMPLE_KEY_MASK)
		add_each_sample_group(&builder);
	else
		add_single_sample_group(&builder);
	group_sort_rows(builder.rows.items, builder.rows.count, source, grouping);
	string_table_free(&builder.key_tuples);
	vec_free(&builder.frame_groups);
	vec_free(&builder.active_frame_groups);
	free(builder.frame_group_by_frame);
	stack_preorder_free(&builder.preorder);
	return builder.rows;
}

void group_table_free(group_table *table)
{
	vec_foreach(row, table)
		vec_free(&row->details);
	vec_free(table);
}
