/* Expands a Go function and its inline tree into source frames. */
#include "symbolize/go_symbols.h"

/* Bounds the traversal of a corrupt inline tree that has a cycle. */
constexpr size_t MAX_INLINE_DEPTH = 128;

bool go_symbols_lookup(const struct gopclntab *table, uint64_t address, enum resolve_detail detail,
		       struct symbol_lookup *lookup)
{
	struct gopclntab_function function;
	struct gopclntab_inlined_call call;

	if (!gopclntab_find_function(table, address, &function))
		return false;
	symbol_lookup_set_function(lookup, function.name, function.start, function.end);
	if (detail == RESOLVE_SYMBOLS)
		return true;

	uint64_t offset = address - function.start;

	while (lookup->inlined_frames.count < MAX_INLINE_DEPTH &&
	       gopclntab_find_inlined_call(table, &function, offset, &call)) {
		struct symbol_frame frame = { .name = call.callee_name, .file = "" };

		/* After a corrupt entry, the line in the containing function is unknown. */
		if (!*call.callee_name)
			return true;
		if (detail == RESOLVE_LINES)
			gopclntab_find_source_line(table, &function, offset, &frame.file,
						   &frame.line);
		vec_push(&lookup->inlined_frames, frame);
		offset = call.call_site_offset;
	}
	if (detail == RESOLVE_LINES)
		gopclntab_find_source_line(table, &function, offset, &lookup->function.file,
					   &lookup->function.line);
	return true;
}
