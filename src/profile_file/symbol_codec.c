/*
 * Encodes and decodes the source frames of locations. A batch lists its locations in address
 * order, which keeps the symbols of one source file together and lets each location be predicted
 * from the previous one. The file numbers functions and strings in the order of their first use.
 */
#include "base/sort.h"
#include "profile/limits.h"
#include "profile_file/codec.h"
#include "profile_file/writer.h"

/* The codes of a function or string reference. The values are part of the .sonde file format. */
constexpr uint64_t REFERENCE_IS_PREDICTED = 0;
constexpr uint64_t REFERENCE_IS_NEW = 1;
constexpr uint64_t REFERENCE_IS_ID = 2; /* plus the id */

/*
 * Most functions start at a multiple of 16, so this many low bits are stored separately.
 * The value is part of the .sonde file format.
 */
constexpr unsigned ALIGNMENT_BITS = 4;

/* The predictor state. All ids in it are those of the file, not of the profile. */
struct symbol_codec_state {
	VEC(struct function) functions;
	/* Those of the first `indexed_function_count` functions that have a size. */
	u64_pair_vec functions_by_address;
	size_t indexed_function_count;
	uint64_t previous_bias;
	/* The most recent frame at each inline depth, outermost first. */
	struct source_frame previous_frames[PROFILE_MAX_INLINE_DEPTH];
};

struct symbol_encoder {
	struct symbol_codec_state state;
	size_t encoded_frame_count;
	/*
	 * These map an id in the profile to the id in the file plus one, or to 0 if not yet
	 * written.
	 */
	u32_vec function_ids, string_ids;
	uint32_t string_count;
};

struct symbol_decoder {
	struct symbol_codec_state state;
	u32_vec string_ids; /* maps an id in the file to the id in the profile */
};

static void free_codec_state(struct symbol_codec_state *state)
{
	vec_free(&state->functions);
	vec_free(&state->functions_by_address);
}

static uint64_t make_address_key(uint32_t image, uint64_t offset)
{
	return (uint64_t)image << 48 | (offset & (BIT(48) - 1));
}

static struct u64_pair make_location_sort_entry(const struct location *locations, uint32_t id)
{
	uint64_t offset = location_get_lookup_offset(&locations[id]);

	return (struct u64_pair){ make_address_key(locations[id].image, offset), id };
}

/*
 * Updates `functions_by_address` only after the functions have grown by an eighth, so that a long
 * recording does not sort them for every batch.
 */
static void index_functions(struct symbol_codec_state *state)
{
	if (state->functions.count <=
	    state->indexed_function_count + state->indexed_function_count / 8)
		return;
	for (; state->indexed_function_count < state->functions.count;
	     state->indexed_function_count++) {
		const struct function *function =
			&state->functions.items[state->indexed_function_count];

		if (function->size)
			vec_push(&state->functions_by_address,
				 (struct u64_pair){
					 make_address_key(function->image, function->start),
					 state->indexed_function_count });
	}
	u64_pairs_sort(state->functions_by_address.items, state->functions_by_address.count);
}

static bool contains_location(const struct symbol_codec_state *state, uint32_t id,
			      const struct location *location)
{
	if (id >= state->functions.count)
		return false;

	const struct function *function = &state->functions.items[id];
	return function->image == location->image &&
	       location_get_lookup_offset(location) - function->start < function->size;
}

/* Returns the predicted function id. A result of `state->functions.count` means a new function. */
static uint32_t predict_function(const struct symbol_codec_state *state,
				 const struct location *location, size_t depth)
{
	uint32_t previous_id = state->previous_frames[depth].function;

	if (depth || contains_location(state, previous_id, location))
		return previous_id;

	const struct u64_pair *candidate = vec_find_floor(
		&state->functions_by_address, key,
		make_address_key(location->image, location_get_lookup_offset(location)));
	return candidate && contains_location(state, candidate->value, location)
		       ? candidate->value
		       : state->functions.count;
}

static uint64_t encode_reference(uint32_t id, uint32_t predicted_id, uint32_t next_id)
{
	if (id == predicted_id)
		return REFERENCE_IS_PREDICTED;
	return id == next_id ? REFERENCE_IS_NEW : REFERENCE_IS_ID + (uint64_t)id;
}

static uint64_t decode_reference(uint64_t code, uint32_t predicted_id, uint32_t next_id)
{
	if (code == REFERENCE_IS_PREDICTED)
		return predicted_id;
	return code == REFERENCE_IS_NEW ? next_id : code - REFERENCE_IS_ID;
}

struct symbol_encoder *symbol_encoder_create(void)
{
	struct symbol_encoder *encoder = xcalloc(1, sizeof(*encoder));

	vec_push(&encoder->string_ids, 1); /* "" is string 0 in the profile and the file */
	encoder->string_count = 1;
	return encoder;
}

void symbol_encoder_destroy(struct symbol_encoder *encoder)
{
	if (!encoder)
		return;
	free_codec_state(&encoder->state);
	vec_free(&encoder->function_ids);
	vec_free(&encoder->string_ids);
	free(encoder);
}

/* Returns the string's id in the file. */
static uint32_t encode_string(struct symbol_encoder *encoder, const struct profile_symbols *symbols,
			      struct column_batch *batch, enum column column, uint32_t id,
			      uint32_t predicted_id)
{
	uint32_t *id_plus_one = &encoder->string_ids.items[id];
	uint32_t next_id = encoder->string_count;

	if (!*id_plus_one) {
		encoder->string_count++;
		*id_plus_one = encoder->string_count;
		column_batch_write_string(batch, COLUMN_STRINGS,
					  string_table_get(&symbols->strings, id));
	}
	column_batch_write_varint(batch, column,
				  encode_reference(*id_plus_one - 1, predicted_id, next_id));
	return *id_plus_one - 1;
}

static void encode_function(struct symbol_encoder *encoder, const struct profile_symbols *symbols,
			    struct column_batch *batch, const struct function *function,
			    const struct location *location)
{
	struct symbol_codec_state *state = &encoder->state;
	uint64_t offset = location_get_lookup_offset(location);

	vec_push(&state->functions, *function);
	encode_string(encoder, symbols, batch, COLUMN_FUNCTION_ATTRIBUTES, function->name,
		      encoder->string_count);
	column_batch_write_varint(batch, COLUMN_FUNCTION_ATTRIBUTES, function->status);
	column_batch_write_varint(batch, COLUMN_FUNCTION_ATTRIBUTES,
				  function->image ^ location->image);
	if (function->status == SYMBOL_STATUS_INLINED)
		return;
	column_batch_write_varint(batch, COLUMN_FUNCTION_ATTRIBUTES,
				  zigzag_encode(function->bias - state->previous_bias));
	column_batch_write_varint(batch, COLUMN_FUNCTION_ATTRIBUTES,
				  function->start % BIT(ALIGNMENT_BITS));
	column_batch_write_bit_packed(batch, COLUMN_FUNCTION_START,
				      (offset >> ALIGNMENT_BITS) -
					      (function->start >> ALIGNMENT_BITS));
	column_batch_write_bit_packed(batch, COLUMN_FUNCTION_END,
				      function->start + function->size - offset);
	state->previous_bias = function->bias;
}

static void encode_frame(struct symbol_encoder *encoder, const struct profile_symbols *symbols,
			 struct column_batch *batch, const struct source_frame *frame,
			 const struct location *location, size_t depth)
{
	struct symbol_codec_state *state = &encoder->state;
	struct source_frame *previous = &state->previous_frames[depth];
	uint32_t *id_plus_one = &encoder->function_ids.items[frame->function];
	uint32_t next_id = state->functions.count;
	uint32_t id = *id_plus_one ? *id_plus_one - 1 : next_id;

	column_batch_write_varint(
		batch, COLUMN_FRAME_FUNCTION,
		encode_reference(id, predict_function(state, location, depth), next_id));
	if (!*id_plus_one)
		encode_function(encoder, symbols, batch, &symbols->functions.items[frame->function],
				location);
	*id_plus_one = id + 1;
	previous->function = id;
	previous->file = encode_string(encoder, symbols, batch, COLUMN_FRAME_FILE, frame->file,
				       previous->file);
	column_batch_write_bit_packed(batch, COLUMN_FRAME_LINE,
				      zigzag_encode((uint64_t)frame->line - previous->line));
	previous->line = frame->line;
}

struct column_batch *symbol_encoder_encode(struct symbol_encoder *encoder,
					   const struct profile_symbols *symbols,
					   const struct location *locations)
{
	struct column_batch *batch = column_batch_create();
	AUTO_VEC(u64_pair_vec) sorted_locations = {};

	for (size_t id = 0, next_id = 0; id < symbols->spans.count; id++) {
		struct frame_span span = symbols->spans.items[id];

		if (span.count && span.first_index >= encoder->encoded_frame_count) {
			column_batch_write_varint(batch, COLUMN_SYMBOLIZED_LOCATIONS, id - next_id);
			vec_push(&sorted_locations, make_location_sort_entry(locations, id));
			next_id = id + 1;
		}
	}
	if (!sorted_locations.count)
		return batch;

	encoder->encoded_frame_count = symbols->frames.count;
	vec_grow_zeroed(&encoder->function_ids, symbols->functions.count);
	vec_grow_zeroed(&encoder->string_ids, string_table_get_count(&symbols->strings));
	u64_pairs_sort(sorted_locations.items, sorted_locations.count);
	index_functions(&encoder->state);
	vec_foreach(entry, &sorted_locations) {
		size_t frame_count;
		const struct source_frame *frames =
			profile_symbols_get_frames(symbols, entry->value, &frame_count);
		size_t stored_count = MIN(frame_count, PROFILE_MAX_INLINE_DEPTH);

		column_batch_write_varint(batch, COLUMN_FRAME_COUNT, stored_count - 1);
		for (size_t depth = 0; depth < stored_count; depth++)
			encode_frame(encoder, symbols, batch, &frames[frame_count - 1 - depth],
				     &locations[entry->value], depth);
	}
	return batch;
}

struct symbol_decoder *symbol_decoder_create(void)
{
	struct symbol_decoder *decoder = xcalloc(1, sizeof(*decoder));

	vec_push(&decoder->string_ids, 0);
	return decoder;
}

void symbol_decoder_destroy(struct symbol_decoder *decoder)
{
	free_codec_state(&decoder->state);
	vec_free(&decoder->string_ids);
	free(decoder);
}

/* Returns the string's id in the file. An id that is out of range fails the column's cursor. */
static uint32_t decode_string(struct symbol_decoder *decoder, struct profile_symbols *symbols,
			      struct column_reader *reader, enum column column,
			      uint32_t predicted_id)
{
	size_t next_id = decoder->string_ids.count;
	uint64_t id =
		decode_reference(column_reader_read_varint(reader, column), predicted_id, next_id);

	if (id > next_id) {
		cursor_fail(&reader->bytes[column]);
		return 0;
	}
	if (id == next_id)
		vec_push(&decoder->string_ids,
			 string_table_intern(&symbols->strings,
					     column_reader_read_string(reader, COLUMN_STRINGS)));
	return id;
}

static bool decode_function(struct symbol_decoder *decoder, struct column_reader *reader,
			    struct profile *profile, const struct location *location)
{
	struct symbol_codec_state *state = &decoder->state;
	uint32_t name_id = decode_string(decoder, profile->symbols, reader,
					 COLUMN_FUNCTION_ATTRIBUTES, decoder->string_ids.count);
	uint64_t status = column_reader_read_varint(reader, COLUMN_FUNCTION_ATTRIBUTES);
	uint64_t image =
		column_reader_read_varint(reader, COLUMN_FUNCTION_ATTRIBUTES) ^ location->image;
	struct function function = { .name = decoder->string_ids.items[name_id],
				     .image = image,
				     .status = status };

	if (status != SYMBOL_STATUS_INLINED) {
		uint64_t offset = location_get_lookup_offset(location);
		uint64_t aligned_distance =
			column_reader_read_bit_packed(reader, COLUMN_FUNCTION_START);

		state->previous_bias += zigzag_decode(
			column_reader_read_varint(reader, COLUMN_FUNCTION_ATTRIBUTES));
		function.bias = state->previous_bias;
		function.start = ((offset >> ALIGNMENT_BITS) - aligned_distance) << ALIGNMENT_BITS |
				 column_reader_read_varint(reader, COLUMN_FUNCTION_ATTRIBUTES);
		function.size = offset +
				column_reader_read_bit_packed(reader, COLUMN_FUNCTION_END) -
				function.start;
	}
	vec_push(&state->functions, function);
	vec_push(&profile->symbols->functions, function);
	return status < SYMBOL_STATUS_COUNT && image < profile->images.count;
}

static bool decode_location(struct symbol_decoder *decoder, struct column_reader *reader,
			    struct profile *profile, uint32_t id)
{
	struct symbol_codec_state *state = &decoder->state;
	const struct location *location = &profile->locations.items[id];
	uint64_t inlined_count = column_reader_read_varint(reader, COLUMN_FRAME_COUNT);
	struct source_frame frames[PROFILE_MAX_INLINE_DEPTH];

	if (inlined_count >= PROFILE_MAX_INLINE_DEPTH ||
	    inlined_count >= column_reader_get_remaining(reader, COLUMN_FRAME_FUNCTION))
		return false;
	for (size_t depth = 0; depth <= inlined_count; depth++) {
		struct source_frame *previous = &state->previous_frames[depth];
		size_t next_id = state->functions.count;
		uint64_t function =
			decode_reference(column_reader_read_varint(reader, COLUMN_FRAME_FUNCTION),
					 predict_function(state, location, depth), next_id);

		if (function > next_id ||
		    (function == next_id && !decode_function(decoder, reader, profile, location)))
			return false;
		previous->function = function;
		previous->file = decode_string(decoder, profile->symbols, reader, COLUMN_FRAME_FILE,
					       previous->file);
		previous->line +=
			zigzag_decode(column_reader_read_bit_packed(reader, COLUMN_FRAME_LINE));
		frames[inlined_count - depth] = (struct source_frame){
			.function = function,
			.file = decoder->string_ids.items[previous->file],
			.line = previous->line,
		};
	}
	profile_symbols_set_frames(profile->symbols, id, frames, inlined_count + 1);
	return profile->symbols->frames.count <= MAX_TABLE_ITEM_COUNT;
}

bool symbol_decoder_decode(struct symbol_decoder *decoder, struct column_reader *reader,
			   struct profile *profile)
{
	AUTO_VEC(u64_pair_vec) sorted_locations = {};

	for (uint64_t next_id = 0; column_reader_get_remaining(reader, COLUMN_SYMBOLIZED_LOCATIONS);
	     next_id++) {
		uint64_t gap = column_reader_read_varint(reader, COLUMN_SYMBOLIZED_LOCATIONS);

		if (gap >= profile->locations.count - next_id)
			return false;
		next_id += gap;
		vec_push(&sorted_locations,
			 make_location_sort_entry(profile->locations.items, next_id));
	}
	if (!sorted_locations.count)
		return true;

	u64_pairs_sort(sorted_locations.items, sorted_locations.count);
	index_functions(&decoder->state);
	vec_foreach(entry, &sorted_locations) {
		if (!decode_location(decoder, reader, profile, entry->value))
			return false;
	}
	return true;
}
