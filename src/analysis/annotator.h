/* The state that the source listing and the assembly listing share. */
#pragma once

#include "analysis/inclusive_totals.h"
#include "analysis/source_files.h"
#include "base/sort.h"
#include "image/binary_table.h"
#include "symbolize/resolver.h"

struct annotator {
	const struct profile *profile;
	const struct stack_weights *weights;
	const struct display_symbol_table *symbols;
	struct stack_preorder preorder;
	/*
	 * One pair for each frame of each sampled node, sorted by key and then in preorder. The key
	 * is the address of the symbol's interned name. The value packs the inline depth and the
	 * node id.
	 */
	u64_pair_vec nodes_by_name;

	struct source_files sources;
	struct binary_table binaries;
	struct resolver *resolver;
	/* Maps the address of a `struct arch` to its disassembler. */
	struct map disassemblers;
};

/* A sampled node whose location is in the annotated symbol. */
struct annotation_hit {
	const struct subtree *subtree;
	struct sample_totals self;
	uint32_t location;
	/* The index of the symbol's frame among the frames of `location`. */
	uint32_t inline_depth;
};

/* The samples of one source line or instruction. */
struct annotation_totals {
	struct sample_totals self;
	struct inclusive_totals inclusive;
};

/* An annotation under construction. */
struct listing {
	struct annotator *annotator;
	struct display_symbol symbol;
	/* The hits are in preorder, as inclusive_totals_add() requires. */
	VEC(struct annotation_hit) hits;
	/* The set of source files that have been checked for a warning. */
	struct map checked_files;
	struct annotation result;
};

/* Appends `row`, with a copy of `row.file` and an escaped copy of `row.text`. */
void listing_add_row(struct listing *listing, struct annotation_row row);
/* Appends `row`, with line `row.line` of `row.file` as its text. */
void listing_add_line(struct listing *listing, struct annotation_row row);
void listing_add_warning(struct listing *listing, const char *format, ...) PRINTF_LIKE(2);

/* Appends the source rows. Returns false if no sampled location has a line number. */
bool listing_add_source(struct listing *listing);
/* Appends the instruction rows. With `with_source`, each source line precedes its instructions. */
void listing_add_assembly(struct listing *listing, bool with_source);
