/* Checks whether an ELF file can be the source of a recorded executable mapping. */
#pragma once

#include <libelf.h>
#include <stdint.h>

/* A zeroed mapping is unknown. */
struct file_mapping {
	uint64_t address, size_bytes, file_offset;
};

/*
 * Returns false if no loader would create `mapping` from `elf`. A mapping may be a part of a
 * segment, because mprotect() splits mappings, so a result of true does not identify the file.
 */
bool file_mapping_fits_elf(const struct file_mapping *mapping, Elf *elf);
