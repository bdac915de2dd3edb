/*
 * The call frame information (CFI) of one image. libdw decodes each row once, and the row is then
 * reduced to an 8-byte rule that serves all processes. libdw is not thread-safe, so a mutex
 * serializes the queries of one `struct cfi`, and any thread may call them.
 *
 * A frame is identified by `offset`, the image offset of its pc, and by `is_return_address`. A
 * return address is looked up at `offset - 1`, inside the call instruction.
 */
#pragma once

#include <elfutils/libdw.h>

#include "image/dso_cache.h"
#include "image/image.h"
#include "image/unwind_rule.h"

struct cfi;

union unwind_rule_bits {
	struct unwind_rule rule;
	uint64_t bits;
};
static_assert(sizeof(union unwind_rule_bits) == sizeof(uint64_t), "a rule must fit in a map value");

/* A DWARF expression. `ops` may point into `storage`, so the struct must not be copied. */
struct cfi_expression {
	Dwarf_Op *ops;
	size_t op_count;
	Dwarf_Op storage[3];
};

/* Opens the unwind tables of `image`, a found ELF image that must outlive the result. */
struct cfi *cfi_create(const struct image *image);
void cfi_destroy(struct cfi *cfi);

static inline uint64_t cfi_make_rule_key(uint64_t offset, bool is_return_address)
{
	return 2 * offset + is_return_address;
}

/* Returns the rule that computes the caller of a frame. */
struct unwind_rule cfi_get_rule(struct cfi *cfi, uint64_t offset, bool is_return_address);

/* Returns whether SFrame, which records no saved registers except fp, describes a frame. */
bool cfi_is_in_sframe(const struct cfi *cfi, uint64_t offset, bool is_return_address);

/* Returns the full DWARF row of a frame, which `cfi` owns, or nullptr if there is none. */
Dwarf_Frame *cfi_get_row(struct cfi *cfi, uint64_t offset, bool is_return_address);

/* Gets the CFA expression of `row`, a result of cfi_get_row(). Returns false if it is invalid. */
bool cfi_get_cfa_expression(struct cfi *cfi, Dwarf_Frame *row, struct cfi_expression *ret);

/* Gets the location of a register in `row`, as dwarf_frame_register() defines it. */
bool cfi_get_register_expression(struct cfi *cfi, Dwarf_Frame *row, unsigned register_number,
				 struct cfi_expression *ret);

/*
 * Returns whether a call instruction ends at `offset`. If so, sets `*ret_displacement` to the
 * distance to the callee, or to 0 if that is unknown, as for an indirect call or one of a PLT stub.
 */
bool cfi_get_preceding_call(const struct cfi *cfi, uint64_t offset, int64_t *ret_displacement);

/*
 * Returns whether a call instruction ends at `offset` and could target the function that contains
 * the instruction at `offset + callee_distance`.
 */
bool cfi_is_plausible_call_site(const struct cfi *cfi, uint64_t offset, int64_t callee_distance);

/* Returns whether both the parent and the child of a clone execute the instruction at `offset`. */
bool cfi_is_after_clone(const struct cfi *cfi, uint64_t offset);

/*
 * Loads the image of `dso` and sets `dso->cfi`. Returns nullptr if the ELF file is not available.
 * Only the thread that owns the DSO cache may call this.
 */
struct cfi *dso_load_cfi(struct dso *dso);

/* Returns whether `dso` is loaded and has no ELF file, so that dso_load_cfi() would do nothing. */
static inline bool dso_lacks_cfi(const struct dso *dso)
{
	return dso->is_loaded &&
	       (dso->image->kind != IMAGE_ELF || dso->image->state != IMAGE_FOUND);
}
