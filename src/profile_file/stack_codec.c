/*
 * Encodes and decodes stack nodes and locations. New nodes come in chains, in which each node is
 * the child of the previous one. A call site usually leads to one function, so a node's location
 * is predicted from a move-to-front list of the callees of its parent's location.
 */
#include "profile/limits.h"
#include "profile_file/codec.h"

/* Stored ranks index a list of this length, so the value is part of the .sonde file format. */
constexpr uint32_t MAX_RECENT_CALLEE_COUNT = 15;

/* The codes of COLUMN_NODE_LOCATION. The values are part of the .sonde file format. */
constexpr uint32_t LOCATION_IS_NEW = 0;
constexpr uint32_t LOCATION_IS_KNOWN = 1;
constexpr uint32_t LOCATION_IS_RECENT = 2; /* plus the rank */

/* COLUMN_LOCATION_KIND_AND_IMAGE holds the kind in this many low bits, and the image above them. */
constexpr unsigned LOCATION_KIND_BITS = 2;

struct call_site {
	uint32_t callee_count;
	uint32_t callees[MAX_RECENT_CALLEE_COUNT]; /* location ids, the most recent first */
};

void stack_codec_state_free(struct stack_codec_state *state)
{
	vec_free(&state->site_by_location);
	vec_free(&state->sites);
	vec_free(&state->chain_ends);
}

/* All roots share one site. Their location, NO_ID, wraps around to slot 0. */
static struct call_site *find_or_create_call_site(struct stack_codec_state *state, uint32_t caller)
{
	uint32_t slot = caller + 1;

	vec_grow_zeroed(&state->site_by_location, (size_t)slot + 1);
	if (!state->site_by_location.items[slot]) {
		vec_push(&state->sites, (struct call_site){});
		state->site_by_location.items[slot] = state->sites.count;
	}
	return &state->sites.items[state->site_by_location.items[slot] - 1];
}

/* Moves `location` from `rank` to rank 0. A `rank` equal to `site->callee_count` inserts it. */
static void move_to_front(struct call_site *site, uint32_t rank, uint32_t location)
{
	if (rank == site->callee_count && site->callee_count < MAX_RECENT_CALLEE_COUNT)
		site->callee_count++;
	for (uint32_t index = MIN(rank, MAX_RECENT_CALLEE_COUNT - 1); index; index--)
		site->callees[index] = site->callees[index - 1];
	site->callees[0] = location;
}

/* Returns the base for delta encoding: a location that a new callee of `site` is probably near. */
static struct location get_base_location(const struct profile *profile,
					 const struct call_site *site, uint32_t caller)
{
	uint32_t location = site->callee_count ? site->callees[0] : caller;

	return location == NO_ID ? (struct location){} : profile->locations.items[location];
}

struct stack_encoder {
	struct stack_codec_state *state;
	const struct profile *profile;
	struct column_batch *batch;
	/* Indexed by location id minus `state->location_count`. */
	bool *is_encoded;
};

static void encode_location(struct stack_encoder *encoder, uint32_t id, struct location base)
{
	const struct location *location = &encoder->profile->locations.items[id];
	struct stack_codec_state *state = encoder->state;
	uint64_t image_code = location->image == base.image ? 0 : location->image + UINT64_C(1);

	column_batch_write_varint(encoder->batch, COLUMN_LOCATION_ID,
				  zigzag_encode((uint64_t)id - state->next_location));
	column_batch_write_varint(encoder->batch, COLUMN_LOCATION_KIND_AND_IMAGE,
				  image_code << LOCATION_KIND_BITS | location->kind);
	column_batch_write_bit_packed(encoder->batch, COLUMN_LOCATION_OFFSET,
				      zigzag_encode(location->offset - base.offset));
	state->next_location = id + 1;
	encoder->is_encoded[id - state->location_count] = true;
}

static void encode_node(struct stack_encoder *encoder, struct stack_node node)
{
	struct stack_codec_state *state = encoder->state;
	uint32_t caller = encoder->profile->nodes.items[node.parent].location;
	uint32_t rank = 0;
	struct call_site *site = find_or_create_call_site(state, caller);

	while (rank < site->callee_count && site->callees[rank] != node.location)
		rank++;
	if (rank < site->callee_count) {
		column_batch_write_varint(encoder->batch, COLUMN_NODE_LOCATION,
					  LOCATION_IS_RECENT + rank);
	} else if (node.location < state->location_count ||
		   encoder->is_encoded[node.location - state->location_count]) {
		column_batch_write_varint(encoder->batch, COLUMN_NODE_LOCATION, LOCATION_IS_KNOWN);
		column_batch_write_varint(encoder->batch, COLUMN_KNOWN_LOCATION, node.location);
	} else {
		column_batch_write_varint(encoder->batch, COLUMN_NODE_LOCATION, LOCATION_IS_NEW);
		encode_location(encoder, node.location,
				get_base_location(encoder->profile, site, caller));
	}
	move_to_front(site, rank, node.location);
}

/* Encodes the chain that starts at `first_node`, and returns the id of the node after it. */
static size_t encode_chain(struct stack_encoder *encoder, size_t first_node)
{
	const struct stack_node *nodes = encoder->profile->nodes.items;
	size_t node = first_node;

	do
		encode_node(encoder, nodes[node++]);
	while (node < encoder->profile->nodes.count && nodes[node].parent == node - 1);
	column_batch_write_bit_packed(encoder->batch, COLUMN_CHAIN_PARENT,
				      first_node - nodes[first_node].parent);
	column_batch_write_varint(encoder->batch, COLUMN_CHAIN_LENGTH, node - first_node);
	vec_push(&encoder->state->chain_ends, node - 1);
	return node;
}

void stack_codec_encode(struct stack_codec_state *state, const struct profile *profile,
			struct column_batch *batch)
{
	size_t new_location_count = profile->locations.count - state->location_count;
	AUTO_FREE bool *is_encoded = xcalloc(new_location_count, sizeof(*is_encoded));
	struct stack_encoder encoder = {
		.state = state,
		.profile = profile,
		.batch = batch,
		.is_encoded = is_encoded,
	};
	size_t node = MAX(state->node_count, STACK_ROOT_COUNT);

	if (new_location_count)
		column_batch_write_varint(batch, COLUMN_LOCATION_ID, new_location_count);
	state->chain_ends.count = 0;
	while (node < profile->nodes.count)
		node = encode_chain(&encoder, node);
	/* The remaining locations are in no stack. */
	for (size_t index = 0; index < new_location_count; index++) {
		if (!is_encoded[index])
			encode_location(&encoder, state->location_count + index,
					(struct location){});
	}
	state->node_count = profile->nodes.count;
	state->location_count = profile->locations.count;
}

/* Until it is decoded, a new location has the kind LOCATION_KIND_COUNT. */
static bool is_location_decoded(const struct profile *profile, uint64_t location)
{
	return location < profile->locations.count &&
	       profile->locations.items[location].kind != LOCATION_KIND_COUNT;
}

/* Returns the id of the decoded location, or NO_ID if the encoding is invalid. */
static uint32_t decode_location(struct stack_codec_state *state, struct column_reader *reader,
				struct profile *profile, struct location base)
{
	uint64_t id = state->next_location +
		      zigzag_decode(column_reader_read_varint(reader, COLUMN_LOCATION_ID));
	uint64_t kind_and_image = column_reader_read_varint(reader, COLUMN_LOCATION_KIND_AND_IMAGE);
	uint64_t kind = kind_and_image & (BIT(LOCATION_KIND_BITS) - 1);
	uint64_t image_code = kind_and_image >> LOCATION_KIND_BITS;
	uint64_t image = image_code ? image_code - 1 : base.image;
	uint64_t offset =
		base.offset +
		zigzag_decode(column_reader_read_bit_packed(reader, COLUMN_LOCATION_OFFSET));

	if (id >= profile->locations.count || is_location_decoded(profile, id) ||
	    kind >= LOCATION_KIND_COUNT || image >= profile->images.count)
		return NO_ID;
	profile->locations.items[id] =
		(struct location){ .offset = offset, .image = image, .kind = kind };
	state->next_location = id + 1;
	state->location_count++;
	return id;
}

static bool decode_node(struct stack_codec_state *state, struct column_reader *reader,
			struct profile *profile, uint32_t parent)
{
	uint32_t caller = profile->nodes.items[parent].location;
	struct call_site *site = find_or_create_call_site(state, caller);
	uint64_t code = column_reader_read_varint(reader, COLUMN_NODE_LOCATION);
	uint64_t rank = site->callee_count;
	uint64_t location;

	if (code == LOCATION_IS_NEW) {
		location = decode_location(state, reader, profile,
					   get_base_location(profile, site, caller));
	} else if (code == LOCATION_IS_KNOWN) {
		location = column_reader_read_varint(reader, COLUMN_KNOWN_LOCATION);
	} else {
		rank = code - LOCATION_IS_RECENT;
		location = rank < site->callee_count ? site->callees[rank] : NO_ID;
	}
	if (rank >= site->callee_count && !is_location_decoded(profile, location))
		return false;
	move_to_front(site, rank, location);
	vec_push(&profile->nodes, (struct stack_node){ parent, location });
	return true;
}

static bool decode_chain(struct stack_codec_state *state, struct column_reader *reader,
			 struct profile *profile)
{
	uint64_t parent =
		profile->nodes.count - column_reader_read_bit_packed(reader, COLUMN_CHAIN_PARENT);
	uint64_t chain_length = column_reader_read_varint(reader, COLUMN_CHAIN_LENGTH);

	if (!profile_has_stack(profile, parent) || chain_length > PROFILE_MAX_STACK_DEPTH ||
	    chain_length > column_reader_get_remaining(reader, COLUMN_NODE_LOCATION) ||
	    profile->nodes.count + chain_length > MAX_TABLE_ITEM_COUNT)
		return false;
	for (; chain_length; chain_length--) {
		if (!decode_node(state, reader, profile, parent))
			return false;
		parent = profile->nodes.count - 1;
	}
	vec_push(&state->chain_ends, parent);
	return true;
}

bool stack_codec_decode(struct stack_codec_state *state, struct column_reader *reader,
			struct profile *profile)
{
	uint64_t new_location_count = 0;

	if (column_reader_get_remaining(reader, COLUMN_LOCATION_ID))
		new_location_count = column_reader_read_varint(reader, COLUMN_LOCATION_ID);
	if (new_location_count >
		    column_reader_get_remaining(reader, COLUMN_LOCATION_KIND_AND_IMAGE) ||
	    profile->locations.count + new_location_count > MAX_TABLE_ITEM_COUNT)
		return false;
	for (uint64_t index = 0; index < new_location_count; index++)
		vec_push(&profile->locations, (struct location){ .kind = LOCATION_KIND_COUNT });

	state->chain_ends.count = 0;
	while (column_reader_get_remaining(reader, COLUMN_CHAIN_LENGTH)) {
		if (!decode_chain(state, reader, profile))
			return false;
	}
	while (state->location_count < profile->locations.count) {
		if (decode_location(state, reader, profile, (struct location){}) == NO_ID)
			return false;
	}
	return true;
}
