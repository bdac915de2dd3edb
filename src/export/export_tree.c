/* Builds the symbol table and call tree that the exporters share. */
#include "export/export_tree.h"

#include "base/string.h"

/* Gives each symbol the source file of its first frame that has one. */
static void assign_source_files(struct export_symbols *symbols,
				const struct profile_symbols *profile_symbols)
{
	vec_foreach(frame, &profile_symbols->frames) {
		struct export_symbol *symbol =
			&symbols->entries.items[symbols->symbol_by_function.items[frame->function]];

		if (!symbol->file && frame->file)
			symbol->file = string_make_printable(
				string_table_get(&profile_symbols->strings, frame->file));
	}
	vec_foreach(symbol, &symbols->entries)
		symbol->file = symbol->file ?: xstrdup("");
}

struct export_symbols export_symbols_create(const struct profile *profile)
{
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table display_symbols =
		display_symbol_table_create(profile, DEMANGLE_SHORT);
	struct export_symbols symbols = { .symbol_by_function =
						  display_symbols.symbol_by_function };

	display_symbols.symbol_by_function = (u32_vec){};
	vec_foreach(symbol, &display_symbols.entries)
		vec_push(&symbols.entries,
			 (struct export_symbol){ .name = string_make_printable(symbol->name),
						 .image = symbol->image });
	memcpy(symbols.symbol_by_root, display_symbols.symbol_by_root,
	       sizeof(symbols.symbol_by_root));
	assign_source_files(&symbols, profile->symbols);
	return symbols;
}

void export_symbols_free(struct export_symbols *symbols)
{
	vec_foreach(symbol, &symbols->entries) {
		free(symbol->name);
		free(symbol->file);
	}
	vec_free(&symbols->entries);
	vec_free(&symbols->symbol_by_function);
}

struct export_tree export_tree_create(const struct export_request *request)
{
	struct export_tree tree = { .symbols = export_symbols_create(request->profile) };

	tree.calls = call_tree_create(request->profile, request->weights,
				      tree.symbols.symbol_by_function.items);
	for (uint32_t root = 0; root < STACK_ROOT_COUNT; root++)
		if (tree.calls.nodes.items[root].total.sample_count)
			tree.calls.nodes.items[root].symbol = tree.symbols.symbol_by_root[root];
	return tree;
}

void export_tree_free(struct export_tree *tree)
{
	export_symbols_free(&tree->symbols);
	call_tree_free(&tree->calls);
}
