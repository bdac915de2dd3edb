/* Indexes the sampled nodes by symbol, and builds the annotation of one symbol. */
#include "analysis/annotator.h"
#include "image/disassembler.h"

static struct sample_totals get_self_totals(const struct stack_weights *weights, uint32_t node)
{
	if (node >= weights->totals_by_stack.count)
		return (struct sample_totals){};
	return weights->totals_by_stack.items[node];
}

static void index_nodes(struct annotator *annotator)
{
	const struct profile *profile = annotator->profile;
	const struct display_symbol_table *symbols = annotator->symbols;
	struct stack_preorder *preorder = &annotator->preorder;

	for (uint32_t node = STACK_ROOT_COUNT; node < profile->nodes.count; node++)
		stack_preorder_add_stack(preorder, node, get_self_totals(annotator->weights, node));
	stack_preorder_sort(preorder);
	vec_foreach(node, &preorder->order) {
		if (!preorder->subtrees[*node].total.sample_count)
			continue;

		size_t frame_count;
		const struct source_frame *frames = profile_symbols_get_frames(
			profile->symbols, profile->nodes.items[*node].location, &frame_count);
		for (size_t inline_depth = frame_count; inline_depth--;) {
			uint32_t symbol =
				symbols->symbol_by_function.items[frames[inline_depth].function];
			uintptr_t name_address = (uintptr_t)symbols->entries.items[symbol].name;

			vec_push(&annotator->nodes_by_name,
				 (struct u64_pair){ name_address,
						    (uint64_t)inline_depth << 32 | *node });
		}
	}
	u64_pairs_sort(annotator->nodes_by_name.items, annotator->nodes_by_name.count);
}

struct annotator *annotator_create(const struct profile *profile,
				   const struct stack_weights *weights,
				   const struct display_symbol_table *symbols,
				   struct annotation_paths paths)
{
	struct annotator *annotator = xmalloc(sizeof(*annotator));

	*annotator = (struct annotator){
		.profile = profile,
		.symbols = symbols,
		.weights = weights,
		.preorder = stack_preorder_create(profile->nodes.items, profile->nodes.count),
		.sources.paths = paths,
		.binaries = binary_table_create(
			profile, (struct binary_paths){ paths.symfs, paths.image_path }),
		.resolver = resolver_create(RESOLVE_LINES),
	};
	index_nodes(annotator);
	return annotator;
}

void annotator_destroy(struct annotator *annotator)
{
	if (!annotator)
		return;
	map_foreach(entry, &annotator->disassemblers)
		disassembler_destroy(map_entry_get_pointer(entry));
	map_free(&annotator->disassemblers);
	resolver_destroy(annotator->resolver);
	binary_table_free(&annotator->binaries);
	source_files_free(&annotator->sources);
	vec_free(&annotator->nodes_by_name);
	stack_preorder_free(&annotator->preorder);
	free(annotator);
}

/* Functions of different images can have one name. All builds of an image share a symbol. */
static bool is_hit_in_symbol(const struct listing *listing, const struct annotation_hit *hit)
{
	const struct display_symbol_table *symbols = listing->annotator->symbols;
	size_t frame_count;
	const struct source_frame *frames = profile_symbols_get_frames(
		listing->annotator->profile->symbols, hit->location, &frame_count);
	uint32_t symbol = symbols->symbol_by_function.items[frames[hit->inline_depth].function];

	return symbols->entries.items[symbol].image == listing->symbol.image;
}

static void find_hits(struct listing *listing)
{
	const struct annotator *annotator = listing->annotator;
	const struct profile *profile = annotator->profile;
	const u64_pair_vec *entries = &annotator->nodes_by_name;
	uint64_t key = (uintptr_t)listing->symbol.name;
	size_t start = vec_find_upper_bound(entries, key, key - 1);
	uint32_t previous_node = NO_ID;
	struct inclusive_totals inclusive = {};

	for (size_t index = start; index < entries->count && entries->items[index].key == key;
	     index++) {
		uint32_t node = (uint32_t)entries->items[index].value;
		struct annotation_hit hit = {
			.subtree = &annotator->preorder.subtrees[node],
			.self = get_self_totals(annotator->weights, node),
			.location = profile->nodes.items[node].location,
			.inline_depth = entries->items[index].value >> 32,
		};

		/* A function that is inlined into itself has several entries for one node. */
		if (node == previous_node || !is_hit_in_symbol(listing, &hit))
			continue;
		previous_node = node;
		vec_push(&listing->hits, hit);
		sample_totals_add(&listing->result.self, hit.self);
		inclusive_totals_add(&inclusive, hit.subtree);
	}
	listing->result.total = inclusive.total;
}

struct annotation annotator_annotate_symbol(struct annotator *annotator,
					    struct display_symbol symbol, enum annotation_view view)
{
	struct listing listing = { .annotator = annotator, .symbol = symbol };

	find_hits(&listing);
	if ((view & ANNOTATE_SOURCE) && !listing_add_source(&listing) && view == ANNOTATE_SOURCE)
		listing_add_warning(
			&listing,
			"%s has no line numbers: build it with -g, or install its debug "
			"files, and record again",
			symbol.name);
	if (view & ANNOTATE_ASSEMBLY)
		listing_add_assembly(&listing, view & ANNOTATE_SOURCE);
	vec_free(&listing.hits);
	map_free(&listing.checked_files);
	return listing.result;
}

void annotation_free(struct annotation *annotation)
{
	vec_free(&annotation->rows);
	vec_free(&annotation->warnings);
	arena_free(&annotation->arena);
}
