/* The interface between the resolver and the symbol sources of each kind of image. */
#pragma once

#include "symbolize/dwarf_file.h"
#include "symbolize/resolver.h"

typedef VEC(struct symbol_frame) symbol_frame_vec;

/* The result for one offset. It starts as SYMBOL_STATUS_NO_FUNCTION, with no inlined frames. */
struct symbol_lookup {
	enum symbol_status status;
	uint64_t start, size, bias;	 /* as in struct symbol_info */
	struct symbol_frame function;	 /* the function that contains the code */
	symbol_frame_vec inlined_frames; /* innermost first */
};

/* The state that all providers of one resolver share. */
struct symbol_provider_context {
	enum resolve_detail detail;
	struct dwarf_alt_cache alt_cache;
};

struct symbol_provider {
	/*
	 * Loads the symbols of `image`, and returns the `state` for the other operations. Several
	 * calls may run concurrently. Only kernel_bpf_symbol_provider may fail and return nullptr.
	 */
	void *(*open)(const struct image *image, struct symbol_provider_context *context);
	void (*lookup)(void *state, uint64_t offset, struct symbol_lookup *lookup);
	/* Checks the image's files for changes. May be nullptr. */
	void (*refresh)(void *state);
	/* Frees `state`. May be nullptr. */
	void (*close)(void *state);
};

extern const struct symbol_provider elf_symbol_provider;
extern const struct symbol_provider kallsyms_symbol_provider;
extern const struct symbol_provider kernel_bpf_symbol_provider;
extern const struct symbol_provider jit_symbol_provider;

/* Sets the containing function to the addresses [start, end). `name` may be nullptr. */
static inline void symbol_lookup_set_function(struct symbol_lookup *lookup, const char *name,
					      uint64_t start, uint64_t end)
{
	lookup->status = name && *name ? SYMBOL_STATUS_NAMED : SYMBOL_STATUS_STRIPPED;
	lookup->function.name = name ?: "";
	lookup->start = start - lookup->bias;
	lookup->size = end - start;
}

/* Makes `lookup` a result for `offset` that has `status` and no symbol. */
static inline void symbol_lookup_reset(struct symbol_lookup *lookup, enum symbol_status status,
				       uint64_t offset)
{
	lookup->status = status;
	lookup->start = offset;
	lookup->size = 0;
	lookup->bias = 0;
	lookup->function = (struct symbol_frame){ .name = "", .file = "" };
	lookup->inlined_frames.count = 0;
}
