/*
 * Symbolizes an ELF image from its PLT, Go table, symbol tables, FDEs and DWARF. Each of these
 * sources is loaded when it is first needed.
 */
#include "base/file.h"
#include "base/thread_pool.h"
#include "image/debug_file.h"
#include "image/fde_table.h"
#include "symbolize/dwarf_index.h"
#include "symbolize/go_symbols.h"
#include "symbolize/mini_debug.h"
#include "symbolize/plt.h"
#include "symbolize/provider.h"

enum section_kind { SECTION_CODE, SECTION_PLT };
enum load_task { LOAD_TASK_DWARF, LOAD_TASK_SYMTAB, LOAD_TASK_COUNT };

struct elf_symbols {
	const struct image *image;
	struct symbol_provider_context *context;
	int debug_fd;
	bool has_changed;
	/* The image's file was read after the last check for modification. */
	bool has_read_file;

	address_range_vec sections; /* the executable sections; the id is an enum section_kind */
	struct symtab symtab;
	bool is_stripped; /* there is no .symtab */

	Elf *elf; /* holds the bytes of `gopclntab` */
	struct gopclntab gopclntab;

	bool is_plt_loaded, are_fdes_loaded, is_dwarf_pending;
	struct plt plt;
	address_range_vec fdes;
	struct dwarf_index *dwarf;
	bool has_embedded_dwarf;
};

static void load_code_sections(struct elf_symbols *symbols, Elf *elf)
{
	elf_foreach_section(section, elf) {
		GElf_Shdr header;
		const char *name = elf_get_section_name(elf, section, &header);

		if (*name && (header.sh_flags & SHF_EXECINSTR))
			address_ranges_add(&symbols->sections, header.sh_addr,
					   header.sh_addr + header.sh_size,
					   elf_section_is_plt(name) ? SECTION_PLT : SECTION_CODE);
	}
	address_ranges_sort(&symbols->sections);
}

static void load_symtab(struct elf_symbols *symbols)
{
	/* A temporary handle, so that closing it unmaps the pages of the symbol table. */
	AUTO_ELF Elf *elf = elf_open(symbols->image->fd);
	AUTO_ELF Elf *debug_elf = elf_open(symbols->debug_fd);
	struct symtab *symtab = &symbols->symtab;

	symbols->is_stripped = !symtab_add_from_elf(symtab, debug_elf, SHT_SYMTAB) &&
			       !symtab_add_from_elf(symtab, elf, SHT_SYMTAB);
	if (symbols->is_stripped)
		mini_debug_add_symbols(symtab, elf);
	symtab_add_from_elf(symtab, elf, SHT_DYNSYM);
	address_ranges_sort(&symtab->ranges);
}

static void check_for_modification(void *state)
{
	struct elf_symbols *symbols = state;

	symbols->has_changed = symbols->has_changed || image_was_modified(symbols->image);
	symbols->has_read_file = false;
}

static void load_dwarf(struct elf_symbols *symbols)
{
	int dwarf_fd = symbols->has_embedded_dwarf ? symbols->image->fd : symbols->debug_fd;

	symbols->dwarf = dwarf_index_open(&symbols->context->alt_cache, symbols->image, dwarf_fd,
					  symbols->sections.items[0].start);
	symbols->is_dwarf_pending = false;
}

/* The symbol tables and the DWARF are loaded in parallel, each with its own libelf handles. */
static void run_load_task(void *state, size_t task)
{
	struct elf_symbols *symbols = state;

	if (task == LOAD_TASK_SYMTAB)
		load_symtab(symbols);
	else
		load_dwarf(symbols);
}

static void *open_elf_symbols(const struct image *image, struct symbol_provider_context *context)
{
	struct elf_symbols *symbols = xmalloc(sizeof(*symbols));

	*symbols = (struct elf_symbols){ .image = image, .context = context, .debug_fd = -1 };
	check_for_modification(symbols);

	Elf *elf = symbols->has_changed ? nullptr : elf_open(image->fd);

	if (!elf)
		return symbols;
	symbols->elf = elf;
	symbols->has_read_file = true;
	symbols->has_embedded_dwarf = elf_has_dwarf(elf);
	symbols->gopclntab = gopclntab_parse_elf(elf);
	symbols->debug_fd = debug_file_open(image, elf);
	load_code_sections(symbols, elf);
	symbols->is_dwarf_pending = context->detail != RESOLVE_SYMBOLS && symbols->sections.count &&
				    (symbols->has_embedded_dwarf || symbols->debug_fd >= 0);
	/* The Go table covers nearly all samples of a Go program, so its DWARF is loaded lazily. */
	if (symbols->is_dwarf_pending && !symbols->gopclntab.function_count)
		parallel_for(LOAD_TASK_COUNT, run_load_task, symbols);
	else
		load_symtab(symbols);
	return symbols;
}

static const struct plt *get_plt(struct elf_symbols *symbols)
{
	if (!symbols->is_plt_loaded) {
		AUTO_ELF Elf *elf = elf_open(symbols->image->fd);

		symbols->is_plt_loaded = true;
		symbols->has_read_file = true;
		plt_load(&symbols->plt, elf, symbols->image->arch, &symbols->symtab);
	}
	return &symbols->plt;
}

static const address_range_vec *get_fdes(struct elf_symbols *symbols)
{
	if (!symbols->are_fdes_loaded) {
		AUTO_ELF Elf *elf = elf_open(symbols->image->fd);
		AUTO_ELF Elf *debug_elf = elf_open(symbols->debug_fd);

		symbols->are_fdes_loaded = true;
		symbols->has_read_file = true;
		fde_table_add_ranges(&symbols->fdes, elf);
		fde_table_add_ranges(&symbols->fdes, debug_elf);
		address_ranges_sort(&symbols->fdes);
	}
	return &symbols->fdes;
}

static struct dwarf_index *get_dwarf(struct elf_symbols *symbols)
{
	if (symbols->is_dwarf_pending)
		load_dwarf(symbols);
	/* libdw reads the mapped file at every lookup. */
	if (symbols->dwarf && symbols->has_embedded_dwarf)
		symbols->has_read_file = true;
	return symbols->dwarf;
}

static void lookup_plt_stub(struct elf_symbols *symbols, uint64_t address,
			    struct symbol_lookup *lookup)
{
	const struct plt *plt = get_plt(symbols);
	const struct address_range *stub = address_ranges_find_innermost(&plt->ranges, address);

	if (stub)
		symbol_lookup_set_function(lookup, plt->names.items[stub->id], stub->start,
					   stub->end);
}

/* Returns the end address of the code of the label (a symbol of size 0) at `start`. */
static uint64_t find_label_end(struct elf_symbols *symbols, uint64_t start)
{
	const address_range_vec *fdes = get_fdes(symbols);
	const struct address_range *section =
		address_ranges_find_innermost(&symbols->sections, start);
	/* In a stripped file, any code after the label's own FDE may be another function. */
	const struct address_range *enclosing =
		symbols->is_stripped ? address_ranges_find_innermost(fdes, start) : section;
	uint64_t next_start = MIN(address_ranges_find_next_start(&symbols->symtab.ranges, start),
				  address_ranges_find_next_start(fdes, start));

	if (!section || !enclosing)
		return start;
	return MIN(next_start, MIN(enclosing->end, section->end));
}

static void lookup_function(struct elf_symbols *symbols, uint64_t address,
			    struct symbol_lookup *lookup)
{
	const struct symtab *symtab = &symbols->symtab;
	const struct address_range *symbol = symtab_find_symbol(symtab, address);

	if (symbol) {
		symbol_lookup_set_function(lookup, symtab_get_name(symtab, symbol), symbol->start,
					   symbol->end);
		return;
	}

	const struct address_range *label = symtab_find_label(symtab, address);
	uint64_t end = label ? find_label_end(symbols, label->start) : 0;

	if (address < end) {
		symbol_lookup_set_function(lookup, symtab_get_name(symtab, label), label->start,
					   end);
		return;
	}

	const struct address_range *fde = address_ranges_find_innermost(get_fdes(symbols), address);

	if (fde)
		symbol_lookup_set_function(lookup, nullptr, fde->start, fde->end);
}

static void lookup_address(struct elf_symbols *symbols, uint64_t address,
			   struct symbol_lookup *lookup)
{
	const struct address_range *section =
		address_ranges_find_innermost(&symbols->sections, address);

	if (section && section->id == SECTION_PLT) {
		lookup_plt_stub(symbols, address, lookup);
		return;
	}
	if (go_symbols_lookup(&symbols->gopclntab, address, symbols->context->detail, lookup)) {
		symbols->has_read_file = true;
		return;
	}
	lookup_function(symbols, address, lookup);
	if (get_dwarf(symbols))
		dwarf_index_lookup(symbols->dwarf, address, lookup);
}

static void lookup_elf_symbol(void *state, uint64_t offset, struct symbol_lookup *lookup)
{
	struct elf_symbols *symbols = state;
	uint64_t address;

	if (!symbols->has_changed && image_get_linked_address(symbols->image, offset, &address)) {
		lookup->bias = address - offset;
		lookup_address(symbols, address, lookup);
	}
	if (symbols->has_read_file)
		check_for_modification(symbols);
	if (symbols->has_changed)
		symbol_lookup_reset(lookup, SYMBOL_STATUS_BINARY_CHANGED, offset);
}

static void close_elf_symbols(void *state)
{
	struct elf_symbols *symbols = state;

	dwarf_index_close(symbols->dwarf);
	vec_free(&symbols->fdes);
	plt_free(&symbols->plt);
	symtab_free(&symbols->symtab);
	vec_free(&symbols->sections);
	elf_end(symbols->elf);
	close_and_reset_fd(&symbols->debug_fd);
	free(symbols);
}

const struct symbol_provider elf_symbol_provider = {
	.open = open_elf_symbols,
	.lookup = lookup_elf_symbol,
	.refresh = check_for_modification,
	.close = close_elf_symbols,
};
