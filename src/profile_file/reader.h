/* Reads a .sonde file, either complete in memory or incrementally from a stream. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#define DEFAULT_PROFILE_PATH "profile.sonde"
/* The glob for the files of a continuous recording. */
#define INTERVAL_NAME_PATTERN "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T??????.???Z.sonde"

/* Returns whether `bytes` starts with the .sonde magic, or is a nonempty prefix of it. */
bool profile_file_has_magic(const void *bytes, size_t size);

/*
 * Fills `profile`, which must be new and does not refer to `bytes` afterwards. If the file is
 * truncated or corrupt after at least one valid chunk, the valid chunks are read and `*ret_warning`
 * describes the defect; the caller frees it. After an error, destroy `profile` without using it.
 */
[[nodiscard]] struct error *profile_file_read(const void *bytes, size_t size,
					      struct profile *profile, struct error **ret_warning);

/*
 * Fails if the valid chunks in `bytes` expand to more than a file of `file_size` bytes may. It
 * decompresses nothing, so it rejects such a file sooner than profile_file_read() does.
 */
[[nodiscard]] struct error *profile_file_check_expansion(const void *bytes, size_t size,
							 uint64_t file_size);

/* Reads a file that is still being written. */
struct profile_reader;

struct profile_reader *profile_reader_create(void);
void profile_reader_destroy(struct profile_reader *reader);

/*
 * Decodes the complete chunks in `buffer` into `profile`, and removes their bytes from `buffer`.
 * The newest locations may have no symbols yet. The caller may drop samples between calls.
 */
[[nodiscard]] struct error *profile_reader_consume(struct profile_reader *reader, byte_vec *buffer,
						   struct profile *profile);
