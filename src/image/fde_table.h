/* Lists the function bounds in the unwind tables, for which libdw has no API. */
#pragma once

#include "image/address_ranges.h"
#include "image/elf_file.h"

/* Adds a range for each FDE in .eh_frame, .sframe and .debug_frame. `elf` may be nullptr. */
void fde_table_add_ranges(address_range_vec *ranges, Elf *elf);
