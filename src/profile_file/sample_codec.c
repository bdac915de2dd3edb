/* Encodes and decodes samples. Each is predicted from the previous sample of its thread. */
#include "profile_file/codec.h"

/* The codes of COLUMN_SAMPLE_STACK. The values are part of the .sonde file format. */
constexpr uint64_t STACK_IS_NEXT_CHAIN = 0;
constexpr uint64_t STACK_IS_SAME = 1;
constexpr uint64_t STACK_IS_ID = 2; /* plus the id */

/* Iterates over the chains of a batch, whose last nodes are the likely stacks of its samples. */
struct chain_iterator {
	const u32_vec *ends;
	size_t index;
};

/* Returns the last node of the next chain, or NO_ID if no chain remains. */
static uint32_t peek_chain_end(const struct chain_iterator *chains)
{
	return chains->index < chains->ends->count ? chains->ends->items[chains->index] : NO_ID;
}

/*
 * Advances past every chain that ends at or before `stack`. A chain that is no sample's stack then
 * causes one misprediction, not one for every later sample.
 */
static void skip_chains(struct chain_iterator *chains, uint32_t stack)
{
	while (chains->index < chains->ends->count && chains->ends->items[chains->index] <= stack)
		chains->index++;
}

static uint64_t encode_stack(struct chain_iterator *chains, uint32_t previous_stack, uint32_t stack)
{
	if (peek_chain_end(chains) == stack) {
		chains->index++;
		return STACK_IS_NEXT_CHAIN;
	}
	return stack == previous_stack ? STACK_IS_SAME : STACK_IS_ID + stack;
}

static uint64_t decode_stack(struct chain_iterator *chains, uint32_t previous_stack, uint64_t code)
{
	if (code == STACK_IS_NEXT_CHAIN) {
		uint32_t stack = peek_chain_end(chains);

		chains->index++;
		return stack;
	}
	return code == STACK_IS_SAME ? previous_stack : code - STACK_IS_ID;
}

/* Predicts the timestamp of `row`. `previous_ns` is that of its thread's previous sample, or 0. */
static uint64_t predict_timestamp(const struct sample_codec_state *state,
				  const struct profile *profile, uint64_t previous_ns,
				  const struct sample_row *row)
{
	if (!previous_ns)
		return state->last_timestamp_ns;
	if (profile->events.items[row->event].flags & PROFILE_EVENT_FLAG_TIME)
		return previous_ns + row->weight;
	return previous_ns;
}

void sample_codec_encode(struct sample_codec_state *state, const u32_vec *chain_ends,
			 const struct profile *profile, struct column_batch *batch)
{
	const struct sample_table *samples = &profile->samples;
	struct chain_iterator chains = { .ends = chain_ends };

	vec_grow_zeroed(&state->last_sample_by_thread, profile->threads.count);
	for (size_t row_index = 0; row_index < samples->row_count; row_index++) {
		struct sample_row row = sample_table_get_row(samples, row_index);
		struct sample_row *previous = &state->last_sample_by_thread.items[row.thread];
		uint64_t predicted_ns =
			predict_timestamp(state, profile, previous->timestamp_ns, &row);

		column_batch_write_varint(batch, COLUMN_SAMPLE_EVENT, row.event);
		column_batch_write_varint(batch, COLUMN_SAMPLE_THREAD, row.thread);
		column_batch_write_varint(batch, COLUMN_SAMPLE_CPU, row.cpu ^ previous->cpu);
		column_batch_write_bit_packed(batch, COLUMN_SAMPLE_WEIGHT,
					      zigzag_encode(row.weight - previous->weight));
		column_batch_write_bit_packed(batch, COLUMN_SAMPLE_TIME,
					      zigzag_encode(row.timestamp_ns - predicted_ns));
		column_batch_write_varint(batch, COLUMN_SAMPLE_STACK,
					  encode_stack(&chains, previous->stack, row.stack));
		if (samples->sample_count)
			column_batch_write_varint(batch, COLUMN_SAMPLE_COUNT,
						  samples->sample_count[row_index]);
		skip_chains(&chains, row.stack);
		state->last_timestamp_ns = row.timestamp_ns;
		*previous = row;
	}
	vec_foreach(update, &profile->stack_updates) {
		column_batch_write_varint(batch, COLUMN_STACK_UPDATES, update->sample_index);
		column_batch_write_varint(batch, COLUMN_STACK_UPDATES, update->stack);
	}
}

/* Returns the next row, which `state` owns, or nullptr if one of its ids is out of range. */
static const struct sample_row *decode_row(struct sample_codec_state *state,
					   struct chain_iterator *chains,
					   struct column_reader *reader,
					   const struct profile *profile)
{
	uint64_t event = column_reader_read_varint(reader, COLUMN_SAMPLE_EVENT);
	uint64_t thread = column_reader_read_varint(reader, COLUMN_SAMPLE_THREAD);

	if (event >= profile->events.count || thread >= profile->threads.count)
		return nullptr;

	/* The thread's previous sample is updated in place. */
	struct sample_row *row = &state->last_sample_by_thread.items[thread];
	uint64_t stack_code = column_reader_read_varint(reader, COLUMN_SAMPLE_STACK);
	uint64_t stack = decode_stack(chains, row->stack, stack_code);
	if (!profile_has_stack(profile, stack))
		return nullptr;

	skip_chains(chains, stack);
	row->stack = stack;
	row->event = event;
	row->thread = thread;
	row->cpu ^= column_reader_read_varint(reader, COLUMN_SAMPLE_CPU);
	row->weight += zigzag_decode(column_reader_read_bit_packed(reader, COLUMN_SAMPLE_WEIGHT));
	row->timestamp_ns =
		predict_timestamp(state, profile, row->timestamp_ns, row) +
		zigzag_decode(column_reader_read_bit_packed(reader, COLUMN_SAMPLE_TIME));
	state->last_timestamp_ns = row->timestamp_ns;
	return row;
}

static bool decode_stack_updates(struct column_reader *reader, struct profile *profile)
{
	uint64_t first_index = profile->written_sample_count;

	while (column_reader_get_remaining(reader, COLUMN_STACK_UPDATES)) {
		uint64_t sample_index = column_reader_read_varint(reader, COLUMN_STACK_UPDATES);
		uint64_t stack = column_reader_read_varint(reader, COLUMN_STACK_UPDATES);

		if (sample_index >= first_index + profile->samples.row_count ||
		    !profile_has_stack(profile, stack))
			return false;
		/* A streaming reader may have dropped the sample already. */
		if (sample_index >= first_index)
			profile->samples.stack[sample_index - first_index] = stack;
	}
	return true;
}

bool sample_codec_decode(struct sample_codec_state *state, const u32_vec *chain_ends,
			 struct column_reader *reader, struct profile *profile)
{
	/* The byte stream of a bit-packed column has one byte for each value. */
	size_t row_count = column_reader_get_remaining(reader, COLUMN_SAMPLE_TIME);
	bool is_aggregated = column_reader_get_remaining(reader, COLUMN_SAMPLE_COUNT) != 0;
	struct chain_iterator chains = { .ends = chain_ends };

	if (row_count > column_reader_get_remaining(reader, COLUMN_SAMPLE_STACK) ||
	    profile->samples.row_count + row_count > MAX_TABLE_ITEM_COUNT)
		return false;
	sample_table_reserve(&profile->samples, row_count);
	vec_grow_zeroed(&state->last_sample_by_thread, profile->threads.count);
	for (size_t row_index = 0; row_index < row_count; row_index++) {
		const struct sample_row *row = decode_row(state, &chains, reader, profile);
		uint64_t sample_count = 1;

		if (!row)
			return false;
		if (is_aggregated)
			sample_count = column_reader_read_varint(reader, COLUMN_SAMPLE_COUNT);
		sample_table_append(&profile->samples, row, sample_count);
	}
	return decode_stack_updates(reader, profile);
}

void sample_codec_state_free(struct sample_codec_state *state)
{
	vec_free(&state->last_sample_by_thread);
}
