/* A function's source lines and instructions with their samples, independent of any view. */
#pragma once

#include "analysis/display_symbols.h"
#include "analysis/stack_weights.h"
#include "base/error.h"

/*
 * With ANNOTATE_BOTH, the source comes first, then the instructions interleaved with their lines.
 */
enum annotation_view { ANNOTATE_SOURCE = 1, ANNOTATE_ASSEMBLY = 2, ANNOTATE_BOTH = 3 };

enum annotation_row_kind {
	/* The start of a source file or of a disassembled function. */
	ANNOTATION_HEADING,
	ANNOTATION_SOURCE,
	ANNOTATION_INSTRUCTION,
	/* The source line of the instructions that follow. It has no samples. */
	ANNOTATION_CONTEXT,
	/* A marker for omitted source lines. */
	ANNOTATION_GAP,
};

struct annotation_row {
	enum annotation_row_kind kind;
	struct sample_totals self;
	/* The samples in this row or in its callees. A recursive stack counts once. */
	struct sample_totals total;
	/* The link-time address of an instruction. */
	uint64_t address;
	/* The unescaped path, or "" if it is unknown. */
	const char *file;
	/* This is 0 if the line is unknown. */
	uint32_t line;
	/* The escaped text, or "" if the source or the machine code is not available. */
	const char *text;
};

struct annotation {
	VEC(struct annotation_row) rows;
	/* `self` includes the samples in inlined calls. */
	struct sample_totals self, total;
	/* Escaped messages about missing or possibly outdated input. */
	VEC(const char *) warnings;
	struct arena arena;
};

/* Any member may be nullptr. */
struct annotation_paths {
	const char *symfs;
	/* A comma-separated list of directories that contain binaries. */
	const char *image_path;
	/* A comma-separated list of directories that contain source files. */
	const char *search_dirs;
	/* Prefixes to remove from source paths before `search_dirs` is searched. */
	const char *base_dirs;
};

struct annotator;

/*
 * Creates an annotator. The arguments must outlive it and must not change. `profile` must have been
 * loaded with RESOLVE_LINES.
 */
struct annotator *annotator_create(const struct profile *profile,
				   const struct stack_weights *weights,
				   const struct display_symbol_table *symbols,
				   struct annotation_paths paths);
void annotator_destroy(struct annotator *annotator);

/*
 * Annotates `symbol`, a copy of an item of `symbols->entries`. ANNOTATE_SOURCE alone is fast, as it
 * disassembles nothing. The caller frees the result with annotation_free().
 */
struct annotation annotator_annotate_symbol(struct annotator *annotator,
					    struct display_symbol symbol,
					    enum annotation_view view);
void annotation_free(struct annotation *annotation);
#define AUTO_ANNOTATION AUTO(annotation_free)
