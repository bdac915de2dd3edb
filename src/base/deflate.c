/* Implements DEFLATE compression with libdeflate. */
#include "base/deflate.h"

#include <libdeflate.h>

byte_vec deflate_compress(enum deflate_wrapper wrapper, int level, const void *bytes, size_t size)
{
	struct libdeflate_compressor *compressor =
		check_allocation(libdeflate_alloc_compressor(level));
	byte_vec compressed = {};

	vec_reserve(&compressed, libdeflate_gzip_compress_bound(compressor, size));
	auto compress =
		wrapper == DEFLATE_GZIP ? libdeflate_gzip_compress : libdeflate_zlib_compress;
	compressed.count = compress(compressor, bytes, size, compressed.items, compressed.capacity);
	libdeflate_free_compressor(compressor);
	return compressed;
}
