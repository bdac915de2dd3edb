/*
 * Converts the tables of a profile to columns and back. Each value is stored as its difference from
 * a prediction, so an encoder and its decoder maintain the same state. A zeroed state is that of a
 * new file. A decoder returns false for a batch that no encoder produces; the caller must then
 * destroy the profile without using it.
 */
#pragma once

#include "profile/profile.h"
#include "profile_file/column_batch.h"

/* The number of items of each table that earlier batches cover. */
struct table_codec_state {
	size_t event_count, image_count, thread_count, loss_count;
};

/* Encodes the header, the statistics, and the new events, losses, images and threads. */
void table_codec_encode(struct table_codec_state *state, const struct profile *profile,
			struct column_batch *batch);
bool table_codec_decode(struct column_reader *reader, struct profile *profile);

struct stack_codec_state {
	size_t node_count, location_count; /* in the file so far */
	uint32_t next_location;
	/* Maps a location id plus one to its index in `sites` plus one, or to 0 if it has none. */
	u32_vec site_by_location;
	VEC(struct call_site) sites;
	/* The last node of each chain of the latest batch. These predict its samples' stacks. */
	u32_vec chain_ends;
};

/* Encodes the new nodes and locations. */
void stack_codec_encode(struct stack_codec_state *state, const struct profile *profile,
			struct column_batch *batch);
bool stack_codec_decode(struct stack_codec_state *state, struct column_reader *reader,
			struct profile *profile);
void stack_codec_state_free(struct stack_codec_state *state);

struct sample_codec_state {
	VEC(struct sample_row) last_sample_by_thread;
	uint64_t last_timestamp_ns;
};

/* Encodes all samples and stack updates. `chain_ends` comes from the same batch's stack codec. */
void sample_codec_encode(struct sample_codec_state *state, const u32_vec *chain_ends,
			 const struct profile *profile, struct column_batch *batch);
bool sample_codec_decode(struct sample_codec_state *state, const u32_vec *chain_ends,
			 struct column_reader *reader, struct profile *profile);
void sample_codec_state_free(struct sample_codec_state *state);

/* Decodes symbols. writer.h declares the matching `struct symbol_encoder`. */
struct symbol_decoder;

struct symbol_decoder *symbol_decoder_create(void);
void symbol_decoder_destroy(struct symbol_decoder *decoder);
bool symbol_decoder_decode(struct symbol_decoder *decoder, struct column_reader *reader,
			   struct profile *profile);

/* Returns a batch that holds `snapshots`. The caller owns it. */
struct column_batch *code_snapshots_encode(const code_snapshot_vec *snapshots);
bool code_snapshots_decode(code_snapshot_vec *snapshots, struct column_reader *reader,
			   size_t image_count);
