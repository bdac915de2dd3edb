/* Compares a mapping with the program headers of an ELF file. */
#include "image/file_mapping.h"

#include <gelf.h>

#include "base/util.h"

constexpr uint64_t MIN_PAGE_SIZE_BYTES = 4 * KIB;
constexpr uint64_t MAX_PAGE_SIZE_BYTES = 64 * KIB;

/* The recording does not state its page size. Returns the largest one that `mapping` allows. */
static uint64_t get_max_page_size(const struct file_mapping *mapping)
{
	uint64_t bits =
		mapping->address | mapping->size_bytes | mapping->file_offset | MAX_PAGE_SIZE_BYTES;

	return bits & -bits;
}

/* Returns whether `mapping` lies in the pages of the file range of `size_bytes` at `offset`. */
static bool is_within_range(const struct file_mapping *mapping, uint64_t offset,
			    uint64_t size_bytes)
{
	uint64_t page_size = get_max_page_size(mapping);

	return mapping->file_offset >= offset - offset % page_size &&
	       mapping->file_offset + mapping->size_bytes <=
		       ALIGN_UP(offset + size_bytes, page_size);
}

bool file_mapping_fits_elf(const struct file_mapping *mapping, Elf *elf)
{
	GElf_Phdr header, first_segment = {};
	uint64_t end_address = 0;
	bool has_nonexecutable_stack = false;
	bool is_in_data = false;

	if (!mapping->size_bytes || get_max_page_size(mapping) < MIN_PAGE_SIZE_BYTES)
		return true;
	for (int index = 0; gelf_getphdr(elf, index, &header); index++) {
		if (header.p_type == PT_GNU_STACK)
			has_nonexecutable_stack = !(header.p_flags & PF_X);
		if (header.p_type != PT_LOAD)
			continue;
		if (first_segment.p_type != PT_LOAD)
			first_segment = header;
		end_address = header.p_vaddr + header.p_memsz;
		if (!is_within_range(mapping, header.p_offset, header.p_filesz))
			continue;
		if (header.p_flags & PF_X)
			return true;
		is_in_data = true;
	}

	/* Under READ_IMPLIES_EXEC, which such a file can cause, every segment is executable. */
	bool is_all_executable = !has_nonexecutable_stack;
	if (is_all_executable && is_in_data)
		return true;
	/* A loader reserves the whole address range by mapping the first segment with that size. */
	return (is_all_executable || (first_segment.p_flags & PF_X)) &&
	       mapping->file_offset <= first_segment.p_offset &&
	       is_within_range(mapping, first_segment.p_offset,
			       end_address - first_segment.p_vaddr);
}
