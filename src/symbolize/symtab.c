/* Loads ELF symbol tables, and ranks the aliases of an address. */
#include "symbolize/symtab.h"

/* The state for reading one symbol table section. */
struct symtab_reader {
	const char *strings;
	size_t strings_size;
	/* Indexed by section: (address, size), where the size is 0 unless it is executable. */
	u64_pair_vec code_sections;
	uint64_t address_mask;
};

static bool is_code_symbol(const struct symtab_reader *reader, const GElf_Sym *symbol)
{
	if (symbol->st_shndx >= reader->code_sections.count ||
	    symbol->st_name >= reader->strings_size)
		return false;

	struct u64_pair section = reader->code_sections.items[symbol->st_shndx];
	const char *name = reader->strings + symbol->st_name;

	if (symbol->st_value - section.key >= section.value || !symbol->st_name)
		return false;
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return true;
	case STT_NOTYPE:
		/* Excludes mapping symbols ($x) and toolchain labels (.L1, .annobin). */
		return name[0] != '$' && name[0] != '.';
	default:
		return false;
	}
}

static void add_symbol(struct symtab *symtab, const struct symtab_reader *reader,
		       const GElf_Sym *symbol)
{
	uint64_t start = symbol->st_value & reader->address_mask;

	address_ranges_add(&symtab->ranges, start, MAX(start, start + symbol->st_size),
			   symtab->entries.count);
	vec_push(&symtab->entries,
		 (struct symtab_entry){
			 .name = reader->strings + symbol->st_name,
			 .binding = GELF_ST_BIND(symbol->st_info),
			 .is_ifunc = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC,
		 });
}

static void read_code_sections(struct symtab_reader *reader, Elf *elf)
{
	GElf_Shdr header;

	for (size_t i = 0; gelf_getshdr(elf_getscn(elf, i), &header); i++)
		vec_push(&reader->code_sections,
			 (struct u64_pair){ header.sh_addr,
					    header.sh_flags & SHF_EXECINSTR ? header.sh_size : 0 });
}

static Elf_Scn *find_section_by_type(Elf *elf, unsigned type, GElf_Shdr *header)
{
	elf_foreach_section(section, elf)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return nullptr;
}

bool symtab_add_from_elf(struct symtab *symtab, Elf *elf, unsigned table_type)
{
	GElf_Shdr header;
	GElf_Ehdr file_header;
	Elf_Scn *section = find_section_by_type(elf, table_type, &header);
	Elf_Data *table = section ? elf_getdata(section, nullptr) : nullptr;
	Elf_Data *strings = table ? elf_getdata(elf_getscn(elf, header.sh_link), nullptr) : nullptr;

	if (!strings || !strings->d_buf || !gelf_getehdr(elf, &file_header))
		return false;

	struct symtab_reader reader = {
		.strings = arena_strndup(&symtab->string_tables, strings->d_buf, strings->d_size),
		.strings_size = strings->d_size,
		/* The low bit marks Thumb code. */
		.address_mask = file_header.e_machine == EM_ARM ? ~BIT(0) : UINT64_MAX,
	};
	GElf_Sym symbol;

	read_code_sections(&reader, elf);
	for (int i = 0; gelf_getsym(table, i, &symbol); i++)
		if (is_code_symbol(&reader, &symbol))
			add_symbol(symtab, &reader, &symbol);
	vec_free(&reader.code_sections);
	return true;
}

void symtab_free(struct symtab *symtab)
{
	vec_free(&symtab->ranges);
	vec_free(&symtab->entries);
	arena_free(&symtab->string_tables);
}

static int get_binding_rank(const struct symtab_entry *symbol)
{
	if (symbol->binding == STB_GLOBAL)
		return 1;
	return symbol->binding == STB_WEAK ? -1 : 0;
}

/* Compares two aliases of a function. Returns a positive value if `left` is preferred. */
typedef int alias_compare_fn(const struct symtab_entry *left, const struct symtab_entry *right);

static int compare_underscores(const struct symtab_entry *left, const struct symtab_entry *right)
{
	return COMPARE(strspn(right->name, "_"), strspn(left->name, "_"));
}

static int compare_as_perf(const struct symtab_entry *left, const struct symtab_entry *right)
{
	if (get_binding_rank(left) != get_binding_rank(right))
		return get_binding_rank(left) - get_binding_rank(right);
	return compare_underscores(left, right) ?: COMPARE(strlen(left->name), strlen(right->name));
}

/* Prefers the name in the caller's source: the weak strnlen, not the local __GI___strnlen. */
static int compare_as_ifuncs(const struct symtab_entry *left, const struct symtab_entry *right)
{
	if (left->is_ifunc != right->is_ifunc)
		return left->is_ifunc ? 1 : -1;
	return compare_underscores(left, right) ?: compare_as_perf(left, right);
}

/*
 * Returns the preferred symbol among `last` and the preceding symbols that have the same start and
 * end at or after `min_end`. Of two equal symbols, the earlier one is preferred.
 */
static const struct address_range *find_best_alias(const struct symtab *symtab,
						   const struct address_range *last,
						   uint64_t min_end, alias_compare_fn *compare)
{
	const struct symtab_entry *entries = symtab->entries.items;
	const struct address_range *best = last;

	for (size_t i = last - symtab->ranges.items; i--;) {
		const struct address_range *alias = &symtab->ranges.items[i];

		if (alias->start != last->start)
			break;
		if (alias->end >= min_end && compare(&entries[alias->id], &entries[best->id]) >= 0)
			best = alias;
	}
	return best;
}

const struct address_range *symtab_find_symbol(const struct symtab *symtab, uint64_t address)
{
	const struct address_range *innermost =
		address_ranges_find_innermost(&symtab->ranges, address);

	return innermost ? find_best_alias(symtab, innermost, address + 1, compare_as_perf)
			 : nullptr;
}

const struct address_range *symtab_find_label(const struct symtab *symtab, uint64_t address)
{
	const struct address_range *last = vec_find_floor(&symtab->ranges, start, address);

	if (!last || address_ranges_find_innermost(&symtab->ranges, last->start))
		return nullptr;
	return find_best_alias(symtab, last, 0, compare_as_perf);
}

const char *symtab_find_ifunc(const struct symtab *symtab, uint64_t address)
{
	const struct address_range *last = vec_find_floor(&symtab->ranges, start, address);

	if (!last || last->start != address)
		return nullptr;

	const struct symtab_entry *best =
		&symtab->entries.items[find_best_alias(symtab, last, 0, compare_as_ifuncs)->id];
	return best->is_ifunc ? best->name : nullptr;
}
