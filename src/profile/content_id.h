/*
 * Identifies an ELF file that has no GNU build id, by its content. The loaded segments and each
 * source of symbols are hashed separately, so that strip and objcopy preserve the identity.
 * A content id is not a build id: debuginfod and other tools must never receive it as one.
 *
 * The values are stored in .sonde files. docs/file-format.md specifies how they are computed.
 */
#pragma once

#include <stdint.h>

/*
 * `load_size_bytes` is 0 if the id is unknown. The last three are 0 if the file lacks the section.
 */
struct content_id {
	uint64_t load_size_bytes, load_hash; /* of the PT_LOAD segments */
	uint64_t symtab_hash, dwarf_hash;
	uint64_t debuglink_crc;
};

static inline bool content_id_is_known(const struct content_id *id)
{
	return id->load_size_bytes != 0;
}

bool content_id_equals(const struct content_id *left, const struct content_id *right);

/* Returns whether each source of symbols that both ids have is equal. */
bool content_id_has_compatible_symbols(const struct content_id *recorded,
				       const struct content_id *candidate);

/*
 * Returns whether `candidate` is the `recorded` build, possibly with symbols removed or restored.
 */
bool content_id_matches(const struct content_id *recorded, const struct content_id *candidate);

/* Returns the five fields in hexadecimal, or "" if `id` is unknown. The caller frees the string. */
char *content_id_format(const struct content_id *id);
