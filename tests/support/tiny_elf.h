/* Builds minimal ELF files for any architecture in memory, so that tests need no cross linker. */
#pragma once

#include "arch/arch.h"
#include "base/vec.h"

struct blob {
	const char *bytes;
	size_t size;
};
#define BLOB(literal) { literal, sizeof(literal) - 1 }

struct tiny_function {
	/*
	 * Call frame instructions, with a data alignment factor of -1. If empty, there is no FDE.
	 */
	struct blob cfi;
	struct blob code; /* padded with zeros */
};

/* Function N lies at file offset and address TINY_CODE_OFFSET + N * TINY_FUNCTION_SIZE. */
constexpr int TINY_CODE_OFFSET = 0x800;
constexpr int TINY_FUNCTION_SIZE = 64;
constexpr int TINY_FILE_SIZE = 0x1000;

/* Stores the low `size` bytes of `value` in the given byte order. */
void tiny_elf_store_number(uint8_t *destination, size_t size, uint64_t value, bool is_big_endian);

/* Returns the descriptor of a new ELF file that contains `functions`. The caller closes it. */
int tiny_elf_create(const struct arch *arch, const struct tiny_function *functions, size_t count);
