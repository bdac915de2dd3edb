/* Compares and formats content ids. */
#include "profile/content_id.h"

#include <inttypes.h>

#include "base/string.h"

bool content_id_equals(const struct content_id *left, const struct content_id *right)
{
	return memcmp(left, right, sizeof(*left)) == 0;
}

static bool are_equal_or_absent(uint64_t recorded_hash, uint64_t candidate_hash)
{
	return !recorded_hash || !candidate_hash || recorded_hash == candidate_hash;
}

bool content_id_has_compatible_symbols(const struct content_id *recorded,
				       const struct content_id *candidate)
{
	return are_equal_or_absent(recorded->symtab_hash, candidate->symtab_hash) &&
	       are_equal_or_absent(recorded->dwarf_hash, candidate->dwarf_hash) &&
	       are_equal_or_absent(recorded->debuglink_crc, candidate->debuglink_crc);
}

bool content_id_matches(const struct content_id *recorded, const struct content_id *candidate)
{
	bool has_same_segments = content_id_is_known(recorded) &&
				 recorded->load_size_bytes == candidate->load_size_bytes &&
				 recorded->load_hash == candidate->load_hash;
	bool adds_symbols = (candidate->symtab_hash && !recorded->symtab_hash) ||
			    (candidate->dwarf_hash && !recorded->dwarf_hash);
	/* The recorded symbols were in a debug file, which only the link's CRC identifies. */
	bool replaces_debug_file =
		recorded->debuglink_crc && !candidate->debuglink_crc && adds_symbols;

	return has_same_segments && content_id_has_compatible_symbols(recorded, candidate) &&
	       !replaces_debug_file;
}

char *content_id_format(const struct content_id *id)
{
	if (!content_id_is_known(id))
		return xstrdup("");
	return xasprintf("%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64,
			 id->load_size_bytes, id->load_hash, id->symtab_hash, id->dwarf_hash,
			 id->debuglink_crc);
}
