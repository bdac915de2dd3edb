/* DEFLATE compression in the zlib and gzip formats. */
#pragma once

#include "base/vec.h"

enum deflate_wrapper { DEFLATE_ZLIB, DEFLATE_GZIP };

constexpr int DEFLATE_LEVEL_STORED = 0;
constexpr int DEFLATE_LEVEL_FASTEST = 1;
constexpr int DEFLATE_LEVEL_DEFAULT = 6;

/* Compresses `bytes` at `level`. The caller frees the result. */
byte_vec deflate_compress(enum deflate_wrapper wrapper, int level, const void *bytes, size_t size);
