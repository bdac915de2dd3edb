/* Decompresses gzip, zstd and xz files with libarchive, which is loaded on first use. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* The number of leading bytes of a file that identify its format. */
constexpr size_t FILE_HEAD_SIZE = 256 * KIB;
/* Up to this decompressed size, every compression ratio is accepted. */
constexpr uint64_t DECOMPRESS_ALLOWANCE_BYTES = 256 * MIB;

/* The file name suffixes of the supported compressors, after "" for an uncompressed file. */
constexpr char COMPRESSION_SUFFIXES[][5] = { "", ".gz", ".zst", ".xz" };

struct decompressed_file {
	int fd; /* a memory file at offset 0, with the modification time of the compressed file */
	uint64_t compressed_size;
	/* Why the data ends early, or nullptr if it is complete. */
	struct error *warning;
};

/* Returns an error if the decompressed data that starts with `head` is of no use. */
typedef struct error *check_head_fn(const void *head, size_t size);

/* Returns the length of `path` without its suffix from COMPRESSION_SUFFIXES. */
size_t decompress_get_stem_length(const char *path);

/* Returns whether a file that starts with `head` is compressed. */
bool decompress_has_magic(const void *head, size_t size);

/*
 * Decompresses `head`, followed by the remaining data of `input_fd`. Calls `check_head`, which may
 * be nullptr, as soon as FILE_HEAD_SIZE bytes are decompressed. Fails if the data expands past the
 * limits. On success, the caller owns `ret->fd` and `ret->warning`.
 */
[[nodiscard]] struct error *decompress_file(int input_fd, const byte_vec *head,
					    check_head_fn *check_head,
					    struct decompressed_file *ret);
