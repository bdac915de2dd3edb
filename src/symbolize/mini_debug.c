/* Decompresses .gnu_debugdata and reads its symbol table. */
#include "symbolize/mini_debug.h"

#include <lzma.h>

constexpr uint64_t MAX_DECOMPRESSED_BYTES = 256 * MIB;

static bool decompress_xz(const Elf_Data *compressed, byte_vec *decompressed)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECOMPRESSED_BYTES, 0);

	stream.next_in = compressed->d_buf;
	stream.avail_in = compressed->d_size;
	while (status == LZMA_OK && decompressed->count < MAX_DECOMPRESSED_BYTES) {
		vec_reserve(decompressed, 64 * KIB);
		stream.next_out = decompressed->items + decompressed->count;
		stream.avail_out = decompressed->capacity - decompressed->count;
		status = lzma_code(&stream, LZMA_FINISH);
		decompressed->count = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

bool mini_debug_add_symbols(struct symtab *symtab, Elf *elf)
{
	Elf_Data *compressed =
		elf_getdata(elf_find_section(elf, ".gnu_debugdata", nullptr), nullptr);
	AUTO_VEC(byte_vec) decompressed = {};

	if (!compressed || !decompress_xz(compressed, &decompressed))
		return false;

	AUTO_ELF Elf *embedded_elf = elf_memory((char *)decompressed.items, decompressed.count);
	return symtab_add_from_elf(symtab, embedded_elf, SHT_SYMTAB);
}
