/* Opens ELF files and finds their sections, build ids and DWARF. */
#include "image/elf_file.h"

#include <elfutils/libdwelf.h>

#include "base/cursor.h"
#include "base/string.h"

Elf *elf_open(int elf_fd)
{
	elf_version(EV_CURRENT);
	AUTO_ELF Elf *elf = elf_fd < 0 ? nullptr : elf_begin(elf_fd, ELF_C_READ_MMAP, nullptr);

	return elf && elf_kind(elf) == ELF_K_ELF ? MOVE_POINTER(elf) : nullptr;
}

const char *elf_get_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *ret_header)
{
	size_t string_table_index;

	if (!gelf_getshdr(section, ret_header) || ret_header->sh_type == SHT_NOBITS ||
	    elf_getshdrstrndx(elf, &string_table_index))
		return "";
	return elf_strptr(elf, string_table_index, ret_header->sh_name) ?: "";
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *ret_header)
{
	GElf_Shdr local_header;

	elf_foreach_section(section, elf)
		if (strcmp(elf_get_section_name(elf, section, ret_header ?: &local_header), name) ==
		    0)
			return section;
	return nullptr;
}

struct build_id elf_read_build_id(Elf *elf)
{
	const void *bytes = nullptr;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return build_id_from_bytes(bytes, MAX(size, 0));
}

bool elf_has_dwarf(Elf *elf)
{
	return elf_find_section(elf, ".debug_info", nullptr) ||
	       elf_find_section(elf, ".zdebug_info", nullptr);
}

struct debugaltlink elf_read_debugaltlink(Elf *elf)
{
	const Elf_Data *data =
		elf_getdata(elf_find_section(elf, ".gnu_debugaltlink", nullptr), nullptr);
	struct cursor cursor =
		cursor_create(data ? data->d_buf : nullptr, data ? data->d_size : 0, false);
	const char *path = cursor_read_string(&cursor);
	size_t id_size = cursor_get_remaining(&cursor);
	const void *id_bytes = cursor_read_bytes(&cursor, id_size);

	return (struct debugaltlink){ .path = path, .id = build_id_from_bytes(id_bytes, id_size) };
}

bool elf_section_is_plt(const char *name)
{
	return string_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0;
}

Dwarf *elf_open_dwarf(Elf *elf, dwarf_section_filter_fn *is_needed)
{
	elf_foreach_section(section, elf) {
		GElf_Shdr header;
		const char *name = elf_get_section_name(elf, section, &header);

		if (string_starts_with(name, ".debug_") && !is_needed(name + strlen(".debug_"))) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	return dwarf_begin_elf(elf, DWARF_C_READ, nullptr);
}
