/* Imports a .sonde file that may have been compressed a second time. */
#include "import/readers.h"
#include "profile_file/reader.h"

/* The chunks are already compressed, so another compressor gains less than this factor. */
constexpr uint64_t MAX_OUTER_COMPRESSION_RATIO = 2;

struct error *sonde_import(struct import_input input, struct profile *profile,
			   struct error **ret_warning)
{
	*ret_warning = nullptr;
	TRY(profile_file_check_expansion(
		input.bytes, input.size,
		MIN(input.size, MAX_OUTER_COMPRESSION_RATIO * input.stored_size)));
	return profile_file_read(input.bytes, input.size, profile, ret_warning);
}
