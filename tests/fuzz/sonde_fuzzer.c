/*
 * Fuzzes the .sonde reader. The checksums would reject every mutation, so the input is a list of
 * chunk payloads, each followed by SEPARATOR, and this target adds the chunk headers.
 */
#include <zstd.h>

#include "fuzz/fuzz.h"
#include "profile_file/column_batch.h"
#include "profile_file/reader.h"

constexpr char SEPARATOR[] = "<part>";

static void add_chunk(byte_vec *file, uint64_t *checksum, const void *payload, size_t size)
{
	AUTO_FREE void *stored = xmalloc(ZSTD_compressBound(size));
	size_t stored_size = ZSTD_compress(stored, ZSTD_compressBound(size), payload, size, -5);

	*checksum = chunk_compute_checksum(*checksum, stored, stored_size, size);

	struct chunk_header header = {
		.stored_size = htole32(stored_size),
		.batch_size = htole32(size),
		.checksum = htole64(*checksum),
	};
	vec_append(file, &header, sizeof(header));
	vec_append(file, stored, stored_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_VEC(byte_vec) file = {};
	uint64_t checksum = 0;

	if (profile_file_has_magic(data, size)) {
		fuzz_run_reader(sonde_import, data, size);
		return 0;
	}
	vec_append(&file, FILE_MAGIC "\1\0\0\0", FILE_MAGIC_SIZE + 4);
	for (;;) {
		const uint8_t *end = memmem(data, size, SEPARATOR, strlen(SEPARATOR));

		if (!end)
			break;
		add_chunk(&file, &checksum, data, end - data);
		size -= end + strlen(SEPARATOR) - data;
		data = end + strlen(SEPARATOR);
	}
	fuzz_run_reader(sonde_import, file.items, file.count);
	return 0;
}
