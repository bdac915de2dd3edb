/* Decodes PLT stubs, and matches their GOT slots with dynamic relocations. */
#include "symbolize/plt.h"

#include "base/cursor.h"
#include "base/map.h"

/*
 * sh_entsize is unreliable: the size of a stub depends on the linker and its options. That size is
 * always a multiple of this alignment, so a stub is any code at an aligned offset that jumps
 * through a GOT slot with a relocation.
 */
constexpr size_t STUB_ALIGNMENT = 8;

struct plt_loader {
	struct plt *plt;
	Elf *elf;
	const struct arch *arch;
	const struct symtab *symtab;
	uint64_t got_address;
	struct map id_by_slot_address; /* the id is an index in plt->names */
	bool *has_relocation;	       /* indexed by that id */
};

typedef void section_visitor_fn(struct plt_loader *loader, const GElf_Shdr *header, Elf_Data *data);

/* Returns the address of the GOT slot that the code at `offset` jumps through, or 0. */
static uint64_t decode_slot_address(const struct plt_loader *loader, const GElf_Shdr *header,
				    const Elf_Data *data, size_t offset)
{
	struct code_window code = {
		.bytes = data->d_buf,
		.size = data->d_size,
		.offset = offset,
		.address = header->sh_addr + offset,
	};

	return loader->arch->find_plt_got_slot
		       ? loader->arch->find_plt_got_slot(code, loader->got_address)
		       : 0;
}

static void collect_slots(struct plt_loader *loader, const GElf_Shdr *header, Elf_Data *data)
{
	for (size_t offset = 0; offset < data->d_size; offset += STUB_ALIGNMENT) {
		uint64_t slot_address = decode_slot_address(loader, header, data, offset);

		if (slot_address && !map_contains(&loader->id_by_slot_address, slot_address)) {
			map_put(&loader->id_by_slot_address, slot_address,
				loader->plt->names.count);
			vec_push(&loader->plt->names, nullptr);
		}
	}
}

/* A 32-bit SHT_REL relocation has no addend field: its addend is stored in the slot. */
static uint64_t read_implicit_addend(const struct plt_loader *loader, uint64_t slot_address)
{
	GElf_Shdr header;

	elf_foreach_section(section, loader->elf) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
		    !(header.sh_flags & SHF_ALLOC) ||
		    slot_address - header.sh_addr >= header.sh_size)
			continue;

		Elf_Data *data = elf_getdata(section, nullptr);
		struct cursor cursor =
			cursor_create(data ? data->d_buf : nullptr, data ? data->d_size : 0,
				      loader->arch->is_big_endian != HOST_IS_BIG_ENDIAN);

		cursor_seek(&cursor, slot_address - header.sh_addr);
		return cursor_read_u32(&cursor);
	}
	return 0;
}

static const char *get_target_name(const struct plt_loader *loader, const GElf_Shdr *header,
				   const GElf_Rela *relocation)
{
	Elf_Scn *symbol_table = elf_getscn(loader->elf, header->sh_link);
	GElf_Shdr table_header;
	GElf_Sym symbol;

	if (!GELF_R_SYM(relocation->r_info))
		return symtab_find_ifunc(
			loader->symtab, header->sh_type == SHT_REL
						? read_implicit_addend(loader, relocation->r_offset)
						: (uint64_t)relocation->r_addend);
	if (!gelf_getshdr(symbol_table, &table_header) ||
	    !gelf_getsym(elf_getdata(symbol_table, nullptr), GELF_R_SYM(relocation->r_info),
			 &symbol))
		return nullptr;
	return elf_strptr(loader->elf, table_header.sh_link, symbol.st_name);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *ret)
{
	GElf_Rel without_addend;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, ret);
	if (!gelf_getrel(data, index, &without_addend))
		return false;
	*ret = (GElf_Rela){ .r_offset = without_addend.r_offset, .r_info = without_addend.r_info };
	return true;
}

static void apply_relocation_names(struct plt_loader *loader, const GElf_Shdr *header,
				   Elf_Data *data)
{
	GElf_Rela relocation;

	for (int i = 0; read_relocation(data, i, &relocation); i++) {
		uint32_t id = map_get(&loader->id_by_slot_address, relocation.r_offset);

		if (!id)
			continue;
		loader->has_relocation[id] = true;

		const char *target = get_target_name(loader, header, &relocation);
		if (target && *target) {
			AUTO_FREE char *name =
				xasprintf("%.*s@plt", (int)strcspn(target, "@"), target);

			loader->plt->names.items[id] = arena_strdup(&loader->plt->arena, name);
		}
	}
}

static void add_stub_ranges(struct plt_loader *loader, const GElf_Shdr *header, Elf_Data *data)
{
	address_range_vec *ranges = &loader->plt->ranges;
	uint64_t end = header->sh_addr + data->d_size;
	uint64_t stub_size = loader->arch->plt_stub_size;

	address_ranges_add(ranges, header->sh_addr, end, 0);
	for (size_t offset = 0; offset < data->d_size; offset += STUB_ALIGNMENT) {
		uint32_t id = map_get(&loader->id_by_slot_address,
				      decode_slot_address(loader, header, data, offset));
		uint64_t start = header->sh_addr + offset;
		struct address_range *previous = vec_get_last(ranges);

		if (!loader->has_relocation[id])
			continue;
		if (previous->id) {
			/* The stubs of a section have equal sizes, of at most twice the default. */
			stub_size = MIN(start - previous->start, 2U * loader->arch->plt_stub_size);
			previous->end = previous->start + stub_size;
		}
		address_ranges_add(ranges, start, MIN(start + stub_size, end), id);
	}
}

static bool is_stub_section(const char *name, const GElf_Shdr *header)
{
	return elf_section_is_plt(name) && (header->sh_flags & SHF_EXECINSTR);
}

static bool is_dynamic_relocation_section(const char *name, const GElf_Shdr *header)
{
	return *name && (header->sh_type == SHT_RELA || header->sh_type == SHT_REL) &&
	       (header->sh_flags & SHF_ALLOC);
}

static void visit_sections(struct plt_loader *loader,
			   bool (*is_selected)(const char *, const GElf_Shdr *),
			   section_visitor_fn *visit_section)
{
	elf_foreach_section(section, loader->elf) {
		GElf_Shdr header;
		const char *name = elf_get_section_name(loader->elf, section, &header);
		Elf_Data *data =
			is_selected(name, &header) ? elf_getdata(section, nullptr) : nullptr;

		if (data)
			visit_section(loader, &header, data);
	}
}

static struct plt read_stubs(struct plt_loader loader, uint64_t got_address)
{
	struct plt plt = {};

	loader.plt = &plt;
	loader.got_address = got_address;
	vec_push(&plt.names, nullptr); /* id 0 is PLT code outside any stub */
	visit_sections(&loader, is_stub_section, collect_slots);
	loader.has_relocation = xcalloc(plt.names.count, sizeof(*loader.has_relocation));
	visit_sections(&loader, is_dynamic_relocation_section, apply_relocation_names);
	visit_sections(&loader, is_stub_section, add_stub_ranges);
	address_ranges_sort(&plt.ranges);
	map_free(&loader.id_by_slot_address);
	free(loader.has_relocation);
	return plt;
}

static uint64_t get_section_address(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return elf_find_section(elf, name, &header) ? header.sh_addr : 0;
}

static uint64_t get_declared_got_address(Elf *elf)
{
	Elf_Data *data = elf_getdata(elf_find_section(elf, ".dynamic", nullptr), nullptr);
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_PLTGOT)
			return entry.d_un.d_ptr;
	return get_section_address(elf, ".got.plt");
}

void plt_load(struct plt *plt, Elf *elf, const struct arch *arch, const struct symtab *symtab)
{
	struct plt_loader loader = { .elf = elf, .arch = arch, .symtab = symtab };

	*plt = read_stubs(loader, get_declared_got_address(elf));
	if (arch->word_size != 4)
		return;

	/*
	 * The 32-bit stubs of mold are relative to .got, regardless of DT_PLTGOT. The correct base
	 * address is the one that yields more stubs.
	 */
	struct plt alternative = read_stubs(loader, get_section_address(elf, ".got"));
	if (alternative.ranges.count > plt->ranges.count) {
		plt_free(plt);
		*plt = alternative;
	} else {
		plt_free(&alternative);
	}
}

void plt_free(struct plt *plt)
{
	vec_free(&plt->ranges);
	vec_free(&plt->names);
	arena_free(&plt->arena);
}
