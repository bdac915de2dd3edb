/* Assigns synthetic addresses to the locations of a profile. */
#include "export/addresses.h"

#include "perf/abi.h"

bool export_is_kernel_address(uint64_t address)
{
	/* The last page is never mapped. Its values are context markers, error numbers and -1. */
	if (address >= (uint64_t)PERF_CONTEXT_MAX)
		return false;

	bool is_powerpc_kernel = address >> 52 == 0xc00;

	return address >> 56 == 0xff || is_powerpc_kernel;
}

uint64_t export_get_image_base(const struct profile *profile, uint32_t image)
{
	if (profile->images.items[image].kind != IMAGE_ELF)
		return 0;
	return EXPORT_BASE_ADDRESS + image * EXPORT_IMAGE_SIZE;
}

uint64_t export_get_kernel_function_base(uint32_t function_id)
{
	return EXPORT_KERNEL_BASE_ADDRESS + function_id * EXPORT_KERNEL_FUNCTION_SIZE;
}

uint64_t export_get_address(const struct profile *profile, uint32_t location_id)
{
	const struct location *location = &profile->locations.items[location_id];
	uint64_t offset = location_get_lookup_offset(location);

	if (profile->images.items[location->image].kind != IMAGE_KERNEL &&
	    !export_is_kernel_address(offset))
		return export_get_image_base(profile, location->image) + offset;

	const struct function *function =
		profile_symbols_get_containing_function(profile->symbols, location_id);
	uint64_t function_offset = offset - function->start;

	return export_get_kernel_function_base(function - profile->symbols->functions.items) +
	       (function_offset < EXPORT_KERNEL_FUNCTION_SIZE ? function_offset : 0);
}
