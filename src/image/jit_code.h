/*
 * The JIT code of one process, over time. The samples at an address are divided into *code
 * versions*, and a new version starts whenever another function may have been loaded there. Each
 * version is an image, so an image and an address identify a range of sample times. The symbol
 * follows from that range, and can change when a runtime flushes its entries late. The session and
 * the symbolizer share the table, which a mutex protects.
 */
#pragma once

#include "image/image.h"
#include "image/jit_function.h"

struct jit_symbol {
	/* The function's name, or a label that lists the candidates. nullptr if there is none. */
	const char *name;
	/* Functions with different names may have been at the address when it was sampled. */
	bool is_ambiguous;
	/* Valid only if `name` is set and `is_ambiguous` is not. */
	struct jit_function function;
};

/* Creates an empty table for `image`, which must outlive it. Files are opened on first use. */
struct jit_code *jit_code_create(const struct image *image);
void jit_code_destroy(struct jit_code *code);

/* Adds the jitdump file at `path` as a source. It takes precedence over the perf map. */
void jit_code_attach_jitdump(struct jit_code *code, const char *path);

/* Reads the entries written up to `timestamp_ns`. */
void jit_code_advance(struct jit_code *code, uint64_t timestamp_ns);

/* Reads the entries that the process has added to its perf map or jitdump file. */
void jit_code_refresh(struct jit_code *code);

/*
 * Records that `address` was on a stack at `timestamp_ns`, and returns its code version. Returns
 * NO_ID if no function is known there yet, in which case the sample belongs to version 0.
 */
unsigned jit_code_add_sample(struct jit_code *code, uint64_t address, uint64_t timestamp_ns);

/* Returns the symbol of the samples at `address` in `code_version`. `code` owns its strings. */
struct jit_symbol jit_code_find_symbol(struct jit_code *code, unsigned code_version,
				       uint64_t address);

/* Returns a number that changes whenever a result of jit_code_find_symbol() may have changed. */
uint64_t jit_code_get_revision(const struct jit_code *code);
