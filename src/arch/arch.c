/* Lists the supported architectures and looks them up. */
#include "arch/arch.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

const struct arch arch_unknown = {
	.name = "unknown",
	.word_size = 8,
	.instruction_alignment = 1,
	.lowest_address = 4096,
	.address_limit = UINT64_C(1) << 63,
	.link_register = NO_REGISTER,
};

static const struct arch *const architectures[] = { &arch_x86_64, &arch_i386, &arch_aarch64,
						    &arch_s390x };

const struct arch *arch_find_by_name(const char *name)
{
	if (fnmatch("i[3-6]86", name, 0) == 0)
		return &arch_i386;
	if (strcmp(name, "arm64") == 0)
		return &arch_aarch64;
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (strcmp(architectures[i]->name, name) == 0)
			return architectures[i];
	return &arch_unknown;
}

const struct arch *arch_find_by_elf_machine(unsigned machine, unsigned word_size)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i]->elf_machine == machine &&
		    architectures[i]->word_size == word_size)
			return architectures[i];
	return &arch_unknown;
}

const struct arch *arch_find_by_register_mask(uint64_t mask, bool is_big_endian)
{
	const struct arch *best_match = &arch_unknown;

	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		const struct arch *arch = architectures[i];
		bool is_subset = (arch->sampled_register_mask & ~mask) == 0;

		if (arch->is_big_endian == is_big_endian && is_subset &&
		    arch->sampled_register_mask > best_match->sampled_register_mask)
			best_match = arch;
	}
	return best_match;
}

const struct arch *arch_get_host(void)
{
#if defined(__x86_64__)
	return &arch_x86_64;
#elif defined(__aarch64__)
	return &arch_aarch64;
#elif defined(__s390x__)
	return &arch_s390x;
#else
	return &arch_unknown;
#endif
}
