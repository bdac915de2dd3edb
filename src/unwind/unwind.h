/* Computes the user frames of a sample from its registers and stack copy, or from its callchain. */
#pragma once

#include "arch/arch.h"
#include "image/address_space.h"
#include "perf/session_event.h"
#include "profile/profile.h"

/* This exceeds the number of frames that fit in the largest stack copy. */
constexpr size_t MAX_FRAME_COUNT = 1 << 17;

struct frame {
	uint64_t pc;
	/*
	 * The mapping that contains `pc`, or nullptr. It is valid until the address space changes.
	 */
	const struct mapping *mapping;
	enum location_kind kind;
	/* Each of these is 0 if it is unknown. */
	uint64_t sp, fp, cfa;
};

struct callchain {
	/* The caller's buffer for MAX_FRAME_COUNT frames. The leaf comes first. */
	struct frame *frames;
	size_t frame_count;
	enum stack_termination termination;
};

/* What unwinding showed about the extent of a stack. Only `frame_count` is set if it is 0. */
struct unwind_summary {
	size_t frame_count;
	enum stack_termination termination;
	uint64_t leaf_sp, outermost_sp;
};

struct unwind_context {
	const struct arch *arch;
	/* An empty address space means that the mappings are unknown. */
	const struct address_space *address_space;
	/* The calling thread's cache. */
	struct rule_cache *rule_cache;
	/* Other threads are unwinding too, so no DSO may be loaded. */
	bool is_concurrent;
};

/* Returns the architecture of the user code of `sample` in a recording of `arch`. */
static inline const struct arch *sample_get_user_arch(const struct sample *sample,
						      const struct arch *arch)
{
	return (sample->valid_fields & SAMPLE_32_BIT) && arch->compat ? arch->compat : arch;
}

/* Returns whether `sample`, from a recording of `arch`, has the input of unwind_stack(). */
static inline bool sample_can_unwind_stack(const struct sample *sample, const struct arch *arch)
{
	return (sample->valid_fields & SAMPLE_REGISTERS) && (sample->valid_fields & SAMPLE_STACK) &&
	       sample_get_user_arch(sample, arch)->elf_machine;
}

/*
 * Unwinds `sample` from its registers and stack copies. Returns false, and an unusable `*ret`, only
 * if `context->is_concurrent` is set and the stack needs a DSO that is not loaded.
 */
bool unwind_stack(const struct unwind_context *context, const struct sample *sample,
		  struct callchain *ret);

/*
 * Converts `addresses`, a frame-pointer callchain from the kernel, to frames. `registers` may be
 * nullptr. `context->is_concurrent` must be false.
 */
void unwind_fp_callchain(const struct unwind_context *context, const uint64_t *addresses,
			 size_t address_count, const struct sample_registers *registers,
			 struct callchain *ret);

static inline struct unwind_summary callchain_summarize(const struct callchain *callchain)
{
	if (!callchain->frame_count)
		return (struct unwind_summary){};
	return (struct unwind_summary){
		.frame_count = callchain->frame_count,
		.termination = callchain->termination,
		.leaf_sp = callchain->frames[0].sp,
		.outermost_sp = callchain->frames[callchain->frame_count - 1].sp,
	};
}

/* Returns an address inside the instruction that `frame` was executing. */
static inline uint64_t frame_get_lookup_address(const struct frame *frame)
{
	/* After a call that never returns, the return address may be in the next function. */
	return frame->kind == LOCATION_RETURN ? frame->pc - 1 : frame->pc;
}
