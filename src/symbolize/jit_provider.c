/* Symbolizes JIT code from the function table of its process. The state is the image itself. */
#include "base/sort.h"
#include "image/jit_code.h"
#include "symbolize/provider.h"

static void refresh_jit_symbols(void *state)
{
	const struct image *image = state;

	/* All code versions share one table, so only version 0 refreshes it. */
	if (image->jit.code_version == 0)
		jit_code_refresh(image->jit.code);
}

static void *open_jit_symbols(const struct image *image, struct symbol_provider_context *)
{
	refresh_jit_symbols((void *)image);
	return (void *)image;
}

static void lookup_jit_symbol(void *state, uint64_t address, struct symbol_lookup *lookup)
{
	const struct image *image = state;
	struct jit_symbol symbol =
		jit_code_find_symbol(image->jit.code, image->jit.code_version, address);
	const struct jit_function *function = &symbol.function;

	if (!symbol.name) {
		lookup->status = SYMBOL_STATUS_BINARY_MISSING;
		return;
	}
	if (symbol.is_ambiguous) {
		lookup->status = SYMBOL_STATUS_BINARY_CHANGED;
		lookup->function.name = symbol.name;
		return;
	}
	symbol_lookup_set_function(lookup, function->name, function->start,
				   function->start + function->size);
	if (!function->line_count)
		return;

	size_t upper_bound = array_find_upper_bound(function->lines, function->line_count, offset,
						    address - function->start);
	/* Code before the first entry, such as the prologue, gets the line of that entry. */
	const struct jit_line *line = &function->lines[saturating_sub(upper_bound, 1)];

	lookup->function.file = line->file;
	lookup->function.line = line->line;
}

const struct symbol_provider jit_symbol_provider = {
	.open = open_jit_symbols,
	.lookup = lookup_jit_symbol,
	.refresh = refresh_jit_symbols,
};
