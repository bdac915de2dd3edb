/* A call tree for export: names are printable, and each truncation reason is a root frame. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/display_symbols.h"
#include "export/exporter.h"

struct export_symbol {
	char *name, *file; /* `file` may be empty */
	uint32_t image;
};

struct export_symbols {
	VEC(struct export_symbol) entries;
	u32_vec symbol_by_function;
	uint32_t symbol_by_root[STACK_ROOT_COUNT]; /* NO_ID for stacks that are not truncated */
};

struct export_symbols export_symbols_create(const struct profile *profile);
void export_symbols_free(struct export_symbols *symbols);

struct export_tree {
	struct export_symbols symbols;
	struct call_tree calls;
};

struct export_tree export_tree_create(const struct export_request *request);
void export_tree_free(struct export_tree *tree);
#define AUTO_EXPORT_TREE AUTO(export_tree_free)

/*
 * Returns whether `node` is a frame. Iteration toward the root stops at the first node that is not.
 */
static inline bool export_tree_is_frame(const struct export_tree *tree, uint32_t node)
{
	return node != NO_ID && tree->calls.nodes.items[node].symbol != NO_ID;
}
