/* Symbolizes kernel code from lines of "ADDRESS TYPE NAME [MODULE]", which have no sizes. */
#include "base/line_reader.h"
#include "base/sort.h"
#include "base/string_table.h"
#include "symbolize/provider.h"

constexpr uint64_t MIN_PAGE_SIZE = 4 * KIB;

struct kernel_symbol {
	uint32_t module; /* an id in kallsyms.modules; 0 for the kernel itself */
	bool is_text;
	char name[];
};

struct kallsyms {
	u64_pair_vec symbols; /* (address, pointer to struct kernel_symbol), sorted by address */
	struct string_table modules;
	struct arena arena;
};

static void parse_line(void *context, const char *line)
{
	struct kallsyms *kallsyms = context;
	uint64_t address;

	/* Addresses are 0 if kptr_restrict hides them from the reader. */
	if (!line_reader_parse_hex_field(&line, &address) || !address || !line[0] || line[1] != ' ')
		return;

	const char *name = line + 2;
	size_t name_length = strcspn(name, " \t");
	const char *module = strchr(name + name_length, '[');

	/* Arm mapping symbols such as $x are inside functions. */
	if (!name_length || name[0] == '$')
		return;

	struct kernel_symbol *symbol =
		arena_allocate(&kallsyms->arena, sizeof(*symbol) + name_length + 1);
	symbol->module = module ? string_table_intern(&kallsyms->modules, module) : 0;
	symbol->is_text = strchr("tTwW", line[0]);
	memcpy(symbol->name, name, name_length);
	symbol->name[name_length] = '\0';
	vec_push(&kallsyms->symbols, (struct u64_pair){ address, (uintptr_t)symbol });
}

static const struct kernel_symbol *get_symbol(const struct kallsyms *kallsyms, size_t index)
{
	return (const void *)(uintptr_t)kallsyms->symbols.items[index].value;
}

/*
 * KASLR moves all kernel symbols by the same offset. Modules are placed independently, so their
 * symbols are dropped if the list is from another boot or host.
 */
static void apply_kaslr_offset(struct kallsyms *kallsyms, const struct image *image)
{
	const struct u64_pair *reference = nullptr;
	size_t retained_count = 0;

	for (size_t i = 0; i < kallsyms->symbols.count && !reference; i++)
		if (strcmp(get_symbol(kallsyms, i)->name, image->kernel.ref_reloc_symbol) == 0)
			reference = &kallsyms->symbols.items[i];

	uint64_t kaslr_offset = reference ? image->kernel.ref_reloc_address - reference->key : 0;
	if (!kaslr_offset && !image->kernel.has_other_modules)
		return;
	for (size_t i = 0; i < kallsyms->symbols.count; i++) {
		kallsyms->symbols.items[i].key += kaslr_offset;
		if (!get_symbol(kallsyms, i)->module)
			kallsyms->symbols.items[retained_count++] = kallsyms->symbols.items[i];
	}
	kallsyms->symbols.count = retained_count;
}

static void *open_kallsyms(const struct image *image, struct symbol_provider_context *)
{
	struct kallsyms *kallsyms = xcalloc(1, sizeof(*kallsyms));

	if (image->fd >= 0)
		line_reader_read_lines(image->fd, 0, parse_line, kallsyms);
	if (image->kernel.ref_reloc_symbol)
		apply_kaslr_offset(kallsyms, image);
	u64_pairs_sort(kallsyms->symbols.items, kallsyms->symbols.count);
	return kallsyms;
}

static bool is_text_end_marker(const struct kernel_symbol *symbol)
{
	return strcmp(symbol->name, "_etext") == 0 || strcmp(symbol->name, "_einittext") == 0;
}

/* Chooses the last text symbol at an address, as perf does, which gives the others size 0. */
static const struct kernel_symbol *choose_alias(const struct kallsyms *kallsyms, size_t last_index)
{
	const struct u64_pair *items = kallsyms->symbols.items;
	const struct kernel_symbol *chosen = nullptr;

	for (size_t end = last_index + 1; end > 0 && items[end - 1].key == items[last_index].key;
	     end--) {
		const struct kernel_symbol *alias = get_symbol(kallsyms, end - 1);

		if (is_text_end_marker(alias))
			return nullptr;
		if (alias->is_text && !chosen)
			chosen = alias;
	}
	return chosen;
}

/* A symbol ends at the next one. The last function of a module is limited to its page. */
static uint64_t get_symbol_end(const struct kallsyms *kallsyms, const struct kernel_symbol *symbol,
			       size_t index)
{
	uint64_t page_end = ALIGN_UP(kallsyms->symbols.items[index].key + 1, MIN_PAGE_SIZE);

	if (index + 1 == kallsyms->symbols.count)
		return page_end;

	const struct kernel_symbol *next = get_symbol(kallsyms, index + 1);
	uint64_t next_start = kallsyms->symbols.items[index + 1].key;
	bool is_contiguous = next->module == symbol->module && (next->is_text || !symbol->module);

	return is_contiguous ? next_start : MIN(next_start, page_end);
}

static void lookup_kallsyms_symbol(void *state, uint64_t address, struct symbol_lookup *lookup)
{
	const struct kallsyms *kallsyms = state;
	const struct u64_pair *last = vec_find_floor(&kallsyms->symbols, key, address);

	if (!kallsyms->symbols.count)
		lookup->status = SYMBOL_STATUS_BINARY_MISSING;
	if (!last)
		return;

	size_t index = last - kallsyms->symbols.items;
	const struct kernel_symbol *symbol = choose_alias(kallsyms, index);
	uint64_t end = symbol ? get_symbol_end(kallsyms, symbol, index) : 0;

	if (address < end)
		symbol_lookup_set_function(lookup, symbol->name, last->key, end);
}

static void close_kallsyms(void *state)
{
	struct kallsyms *kallsyms = state;

	vec_free(&kallsyms->symbols);
	string_table_free(&kallsyms->modules);
	arena_free(&kallsyms->arena);
	free(kallsyms);
}

const struct symbol_provider kallsyms_symbol_provider = {
	.open = open_kallsyms,
	.lookup = lookup_kallsyms_symbol,
	.close = close_kallsyms,
};
