/* Decodes the address range of each frame description entry (FDE). */
#include "image/fde_table.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/map.h"
#include "image/sframe.h"

constexpr uint8_t ENCODING_FORMAT_MASK = 0x0f;
constexpr uint8_t ENCODING_BASE_MASK = 0x70;

struct frame_section {
	const unsigned char *elf_ident;
	Elf_Data *data;
	uint64_t address;
	bool is_eh_frame;
	/* Holds the DW_EH_PE_* address encoding, because a map value cannot be 0. */
	struct map encoding_by_cie_offset;
};

static struct cursor create_section_cursor(const struct frame_section *section, const void *bytes,
					   size_t size)
{
	return cursor_create(bytes, size,
			     (section->elf_ident[EI_DATA] == ELFDATA2MSB) != HOST_IS_BIG_ENDIAN);
}

static uint64_t read_encoded_pointer(const struct frame_section *section, struct cursor *cursor,
				     uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return section->elf_ident[EI_CLASS] == ELFCLASS64 ? cursor_read_u64(cursor)
								  : cursor_read_u32(cursor);
	case DW_EH_PE_udata4:
		return cursor_read_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_read_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_read_u64(cursor);
	default: /* No linker uses another format for addresses. */
		cursor_fail(cursor);
		return 0;
	}
}

static uint8_t parse_address_encoding(const struct frame_section *section, const Dwarf_CIE *cie)
{
	struct cursor cursor =
		create_section_cursor(section, cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'L') {
			cursor_read_u8(&cursor);
		} else if (*letter == 'P') {
			read_encoded_pointer(section, &cursor, cursor_read_u8(&cursor));
		} else if (*letter == 'R') {
			uint8_t encoding = cursor_read_u8(&cursor);

			return cursor.has_failed ? DW_EH_PE_omit : encoding;
		}
	}
	return DW_EH_PE_absptr;
}

static int read_next_entry(const struct frame_section *section, Dwarf_Off *offset,
			   Dwarf_CFI_Entry *ret)
{
	return dwarf_next_cfi(section->elf_ident, section->data, section->is_eh_frame, *offset,
			      offset, ret);
}

static uint8_t get_cie_encoding(struct frame_section *section, Dwarf_Off offset)
{
	uint32_t cached_encoding = map_get_id(&section->encoding_by_cie_offset, offset);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next_offset = offset;

	if (cached_encoding != NO_ID)
		return cached_encoding;
	if (offset >= section->data->d_size || read_next_entry(section, &next_offset, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;

	uint8_t encoding = parse_address_encoding(section, &entry.cie);
	map_put_id(&section->encoding_by_cie_offset, offset, encoding);
	return encoding;
}

static void add_fde_range(address_range_vec *ranges, struct frame_section *section,
			  const Dwarf_FDE *fde)
{
	uint8_t encoding = get_cie_encoding(section, fde->CIE_pointer);
	struct cursor cursor = create_section_cursor(section, fde->start, fde->end - fde->start);
	uint64_t start = read_encoded_pointer(section, &cursor, encoding);
	uint64_t size = read_encoded_pointer(section, &cursor, encoding);

	/* Linkers set the start address of a discarded function to 0. */
	if (cursor.has_failed || !start)
		return;
	if ((encoding & ENCODING_BASE_MASK) == DW_EH_PE_pcrel)
		start += section->address + (fde->start - (const uint8_t *)section->data->d_buf);
	else if (encoding & ENCODING_BASE_MASK)
		return;
	if (start && start + size > start)
		address_ranges_add(ranges, start, start + size, 0);
}

static void add_section_ranges(address_range_vec *ranges, Elf *elf, const char *name,
			       bool is_eh_frame)
{
	GElf_Shdr header;
	Elf_Scn *elf_section = elf_find_section(elf, name, &header);

	if (!elf_section ||
	    ((header.sh_flags & SHF_COMPRESSED) && elf_compress(elf_section, 0, 0) < 0))
		return;

	struct frame_section section = {
		.elf_ident = (const unsigned char *)elf_getident(elf, nullptr),
		.data = elf_getdata(elf_section, nullptr),
		.address = header.sh_addr,
		.is_eh_frame = is_eh_frame,
	};
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0; section.data && read_next_entry(&section, &offset, &entry) == 0;)
		if (!dwarf_cfi_cie_p(&entry))
			add_fde_range(ranges, &section, &entry.fde);
	map_free(&section.encoding_by_cie_offset);
}

static void add_sframe_ranges(address_range_vec *ranges, Elf *elf)
{
	struct sframe table = sframe_parse_elf(elf);

	for (uint32_t i = 0; i < table.function_count; i++) {
		struct sframe_function function = sframe_get_function(&table, i);

		if (function.start && function.start + function.size > function.start)
			address_ranges_add(ranges, function.start, function.start + function.size,
					   0);
	}
}

void fde_table_add_ranges(address_range_vec *ranges, Elf *elf)
{
	add_sframe_ranges(ranges, elf);
	add_section_ranges(ranges, elf, ".eh_frame", true);
	add_section_ranges(ranges, elf, ".debug_frame", false);
}
