/* Hashes the loadable segments, symbols and DWARF of an ELF file that has no build id. */
#include "image/content_hash.h"

#include <elfutils/libdwelf.h>
#include <endian.h>
#include <inttypes.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/string.h"
#include "image/elf_file.h"

constexpr uint64_t BLOCK_SIZE_BYTES = 64 * KIB;
/* Bounds the work for a malformed file, whose ranges and symbol names may overlap. */
constexpr uint64_t TOTAL_LIMIT_BYTES = 4 * GIB;

struct hasher {
	int elf_fd;
	Elf *elf;
	uint8_t *block; /* of BLOCK_SIZE_BYTES */
	uint64_t total_bytes;
	bool has_failed; /* sticky */
};

static struct hasher create_hasher(int elf_fd)
{
	Elf *elf = elf_open(elf_fd);

	return (struct hasher){
		.elf_fd = elf_fd,
		.elf = elf,
		.block = xmalloc(BLOCK_SIZE_BYTES),
		.has_failed = !elf,
	};
}

static void destroy_hasher(struct hasher *hasher)
{
	elf_end(hasher->elf);
	free(hasher->block);
}

static uint64_t hash_buffer(struct hasher *hasher, uint64_t seed, const void *bytes,
			    size_t size_bytes)
{
	hasher->total_bytes += size_bytes;
	hasher->has_failed |= hasher->total_bytes > TOTAL_LIMIT_BYTES;
	return XXH3_64bits_withSeed(bytes, size_bytes, seed);
}

static uint64_t hash_number(struct hasher *hasher, uint64_t seed, uint64_t number)
{
	uint64_t little_endian = htole64(number);

	return hash_buffer(hasher, seed, &little_endian, sizeof(little_endian));
}

/* Uses pread, since reading the mapping would add the whole range to the resident set. */
static uint64_t hash_range(struct hasher *hasher, uint64_t seed, uint64_t offset,
			   uint64_t size_bytes)
{
	uint64_t hash = hash_number(hasher, seed, size_bytes);

	hasher->has_failed |= size_bytes > TOTAL_LIMIT_BYTES;
	for (uint64_t start = 0; start < size_bytes && !hasher->has_failed;
	     start += BLOCK_SIZE_BYTES) {
		size_t length = MIN(BLOCK_SIZE_BYTES, size_bytes - start);

		if (pread(hasher->elf_fd, hasher->block, length, (off_t)(offset + start)) ==
		    (ssize_t)length)
			hash = hash_buffer(hasher, hash, hasher->block, length);
		else
			hasher->has_failed = true;
	}
	return hash;
}

static void hash_segments(struct hasher *hasher, struct content_id *id)
{
	/* strip rewrites the ELF header, which locates the section headers. */
	uint64_t elf_header_bytes = gelf_fsize(hasher->elf, ELF_T_EHDR, 1, EV_CURRENT);
	GElf_Phdr segment;

	for (int index = 0; gelf_getphdr(hasher->elf, index, &segment); index++) {
		if (segment.p_type != PT_LOAD)
			continue;

		uint64_t skipped_bytes =
			segment.p_offset == 0 ? MIN(elf_header_bytes, segment.p_filesz) : 0;
		uint64_t size_bytes = segment.p_filesz - skipped_bytes;
		uint64_t hash = hash_number(hasher, id->load_hash, segment.p_offset);

		hash = hash_number(hasher, hash, segment.p_vaddr);
		id->load_hash =
			hash_range(hasher, hash, segment.p_offset + skipped_bytes, size_bytes);
		id->load_size_bytes += segment.p_filesz;
	}
}

/* Sums the hashes, since objcopy reorders symbols. objcopy also drops file and section symbols. */
static uint64_t hash_symbols(struct hasher *hasher, Elf_Scn *section, size_t strtab_index)
{
	Elf_Data *symbols = elf_getdata(section, nullptr);
	uint64_t sum = 0;
	GElf_Sym symbol;

	for (int index = 0; !hasher->has_failed && gelf_getsym(symbols, index, &symbol); index++) {
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		uint64_t hash = hash_number(hasher, 0, symbol.st_value);

		if (symbol.st_shndx == SHN_UNDEF || type == STT_FILE || type == STT_SECTION)
			continue;

		const char *name = elf_strptr(hasher->elf, strtab_index, symbol.st_name) ?: "";

		hash = hash_number(hasher, hash, symbol.st_size);
		sum += hash_buffer(hasher, hash, name, strlen(name));
	}
	return sum;
}

static bool is_debug_section(const char *name, const GElf_Shdr *header)
{
	bool has_debug_name = string_starts_with(name, ".debug_") ||
			      string_starts_with(name, ".zdebug_") ||
			      strcmp(name, ".gnu_debugdata") == 0;

	return has_debug_name && !(header->sh_flags & SHF_ALLOC);
}

static void hash_sections(struct hasher *hasher, struct content_id *id)
{
	elf_foreach_section(section, hasher->elf) {
		GElf_Shdr header = {};
		const char *name = elf_get_section_name(hasher->elf, section, &header);

		if (header.sh_type == SHT_SYMTAB)
			id->symtab_hash += hash_symbols(hasher, section, header.sh_link);
		else if (is_debug_section(name, &header))
			id->dwarf_hash += hash_range(hasher, 0, header.sh_offset, header.sh_size);
	}
}

struct content_id content_id_compute(int elf_fd)
{
	AUTO(destroy_hasher) struct hasher hasher = create_hasher(elf_fd);
	struct content_id id = {};
	GElf_Word debuglink_crc;

	if (hasher.has_failed)
		return id;
	hash_segments(&hasher, &id);
	hash_sections(&hasher, &id);
	if (dwelf_elf_gnu_debuglink(hasher.elf, &debuglink_crc))
		id.debuglink_crc = debuglink_crc;
	return hasher.has_failed || !content_id_is_known(&id) ? (struct content_id){} : id;
}

bool content_id_matches_debug_file(const struct content_id *recorded, int debug_fd)
{
	AUTO(destroy_hasher) struct hasher hasher = create_hasher(debug_fd);
	struct content_id candidate = {};

	hash_sections(&hasher, &candidate);
	return !hasher.has_failed && content_id_has_compatible_symbols(recorded, &candidate);
}
