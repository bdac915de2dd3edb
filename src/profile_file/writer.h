/*
 * Writes a .sonde file, one column batch at a time. Encoding a batch is fast and does no I/O. A
 * file that ends after any chunk is a readable profile.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Encoded columns before compression. A batch owns all its data, so it may move between threads. */
struct column_batch;

/* Each encoder tracks what earlier batches of one file hold. They may run on different threads. */
struct sample_encoder;
struct symbol_encoder;

struct sample_encoder *sample_encoder_create(void);
void sample_encoder_destroy(struct sample_encoder *encoder);

/*
 * Returns a batch with the header, the statistics and every new table item of `profile`, except
 * symbols. The batch includes all of `profile->samples` and `profile->stack_updates`, so a recorder
 * empties both afterwards. The caller owns the batch.
 */
struct column_batch *sample_encoder_encode(struct sample_encoder *encoder,
					   const struct profile *profile);

struct symbol_encoder *symbol_encoder_create(void);
void symbol_encoder_destroy(struct symbol_encoder *encoder);

/*
 * Returns a batch with the frames that were set since the previous call. Earlier batches of the
 * file must define their locations. `locations` is the profile's table or a copy of it. The caller
 * owns the batch.
 */
struct column_batch *symbol_encoder_encode(struct symbol_encoder *encoder,
					   const struct profile_symbols *symbols,
					   const struct location *locations);

struct profile_writer;

/* The caller retains ownership of `output_fd`, which may be a pipe. */
struct profile_writer *profile_writer_create(int output_fd);
void profile_writer_destroy(struct profile_writer *writer);

/* Called on the writing thread when the file has become readable. Its error fails the write. */
struct first_chunk_callback {
	struct error *(*call)(void *context);
	void *context;
};

void profile_writer_set_first_chunk_callback(struct profile_writer *writer,
					     struct first_chunk_callback callback);

/* Starts a new file on `output_fd`, reusing the compression context. */
void profile_writer_restart(struct profile_writer *writer, int output_fd);

/* Compresses, writes and destroys `batch`. After one failure, every later write fails too. */
[[nodiscard]] struct error *profile_writer_write_batch(struct profile_writer *writer,
						       struct column_batch *batch);

/* Writes the end marker. A reader warns that a file without one is truncated. */
[[nodiscard]] struct error *profile_writer_finish(struct profile_writer *writer);

/* Returns the number of bytes written to the current file. */
uint64_t profile_writer_get_size(const struct profile_writer *writer);

/* Writes all of `profile` to `output_fd` as a complete file. */
[[nodiscard]] struct error *profile_file_write(const struct profile *profile, int output_fd);
