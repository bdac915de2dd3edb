/* Disassembles the machine code of any supported architecture on any host. */
#pragma once

#include "arch/arch.h"
#include "base/error.h"

struct instruction {
	size_t size; /* in bytes; at least 1 */
	/* The address of a direct call, a direct jump or a pc-relative load. Otherwise 0. */
	uint64_t target;
	char text[160]; /* "(bad)" for an invalid encoding */
};

struct disassembler;

/* Loads LLVM. On success the caller frees `*ret` with disassembler_destroy(). */
[[nodiscard]] struct error *disassembler_create(const struct arch *arch, struct disassembler **ret);
void disassembler_destroy(struct disassembler *disassembler);

/* Decodes the instruction at `code.offset`, which must be less than `code.size`. */
struct instruction disassembler_decode_instruction(struct disassembler *disassembler,
						   struct code_window code);
