/*
 * The state of unwinding one stack, private to this directory. A step function takes the last
 * frame, sets the pc, sp and fp of the next element of the array, and returns whether it succeeded.
 */
#pragma once

#include "base/cursor.h"
#include "image/dso_cache.h"
#include "unwind/rule_cache.h"
#include "unwind/unwind.h"

/* A saved frame pointer that is further above sp than this is invalid. */
constexpr uint64_t MAX_FRAME_BYTES = 16 * MIB;

struct unwind_state {
	const struct arch *arch;
	const struct address_space *address_space;
	struct rule_cache *rule_cache;
	/* The registers of the leaf frame. */
	const struct sample_registers *registers;
	struct stack_copy stack_copies[MAX_STACK_COPIES];
	size_t stack_copy_count;
	bool is_copy_truncated;
	bool needs_byte_swap;
	/* See fp_scan.c. */
	bool is_remote_read, used_stack_scan;
	/* See unwind_stack(). */
	bool is_concurrent, needs_unloaded_dso;

	struct frame *frames;
	size_t frame_count;
	/* The reason why the last step or read failed. */
	enum stack_termination failure;
	/* This bounds register recovery, which malformed tables could make endless. */
	unsigned remaining_recovery_steps;
};

/* Records `reason` and returns false. */
static inline bool unwind_set_failure(struct unwind_state *state, enum stack_termination reason)
{
	state->failure = reason;
	return false;
}

static inline struct frame *unwind_get_last_frame(const struct unwind_state *state)
{
	return &state->frames[state->frame_count - 1];
}

static inline bool stack_copy_is_page_unreadable(const struct stack_copy *copy, uint64_t address)
{
	uint64_t page_index = (address >> COPY_PAGE_SHIFT) - (copy->address >> COPY_PAGE_SHIFT);

	return copy->unreadable_page_bitmap &&
	       (copy->unreadable_page_bitmap[page_index / 64] & BIT(page_index % 64));
}

/* Reads the word at `address` from the copies of the target's stack. */
static inline bool unwind_read_stack_word(struct unwind_state *state, uint64_t address,
					  uint64_t *ret)
{
	size_t word_size = state->arch->word_size;

	for (size_t index = 0; index < state->stack_copy_count; index++) {
		const struct stack_copy *copy = &state->stack_copies[index];
		uint64_t offset = address - copy->address;

		if (unlikely(offset >= copy->size || copy->size - offset < word_size))
			continue;
		if (unlikely(stack_copy_is_page_unreadable(copy, address)))
			return unwind_set_failure(state, STACK_TERMINATION_PAGE_UNREADABLE);
		*ret = word_size == sizeof(uint64_t)
			       ? bytes_load_u64(copy->bytes + offset, state->needs_byte_swap)
			       : bytes_load_u32(copy->bytes + offset, state->needs_byte_swap);
		return true;
	}
	return unwind_set_failure(state, state->is_copy_truncated
						 ? STACK_TERMINATION_COPY_TOO_SMALL
						 : STACK_TERMINATION_PAGE_UNREADABLE);
}

/* Reads a general register that the kernel saved at `trampoline->cfa` to deliver a signal. */
static inline bool unwind_read_signal_register(struct unwind_state *state,
					       const struct frame *trampoline,
					       uint64_t register_number, uint64_t *ret)
{
	uint64_t address = trampoline->cfa + register_number * state->arch->word_size;

	return unwind_read_stack_word(state, address, ret);
}

/*
 * Removes the pointer authentication code from the return address `address`. No recording states
 * the kernel's address size, which determines the code's width. The highest mapping gives a safe
 * bound: every bit above it is clear in a valid return address.
 */
static inline uint64_t unwind_strip_signature(const struct unwind_state *state, uint64_t address)
{
	constexpr uint64_t DEFAULT_HIGHEST_ADDRESS = BIT(48) - 1;
	const struct address_space *space = state->address_space;

	if (likely(!(address & state->arch->pointer_signature_mask)))
		return address;

	uint64_t highest_address = space->mappings.count ? vec_get_last(&space->mappings)->end - 1
							 : DEFAULT_HIGHEST_ADDRESS;
	uint64_t address_mask = UINT64_MAX >> __builtin_clzll(highest_address | 1);
	return address & ~(state->arch->pointer_signature_mask & ~address_mask);
}

static inline bool frame_is_in_file(const struct frame *frame)
{
	return frame->mapping && frame->mapping->dso;
}

/* Returns the image offset of `frame`, which must have a mapping. */
static inline uint64_t frame_get_image_offset(const struct frame *frame)
{
	return mapping_get_image_offset(frame->mapping, frame->pc);
}

/* Returns the unwind tables of the image that contains `frame`, or nullptr. */
static inline struct cfi *unwind_get_cfi(struct unwind_state *state, const struct frame *frame)
{
	if (!frame_is_in_file(frame))
		return nullptr;

	struct dso *dso = frame->mapping->dso;
	if (likely(dso->cfi))
		return dso->cfi;
	if (!state->is_concurrent)
		return dso_load_cfi(dso);
	state->needs_unloaded_dso |= !dso_lacks_cfi(dso);
	return nullptr;
}

static inline struct unwind_rule unwind_get_rule(struct unwind_state *state,
						 const struct frame *frame)
{
	struct cfi *cfi = unwind_get_cfi(state, frame);

	if (unlikely(!cfi))
		return (struct unwind_rule){ .kind = UNWIND_RULE_NONE };
	return rule_cache_get_rule(state->rule_cache, cfi, frame_get_image_offset(frame),
				   frame->kind == LOCATION_RETURN);
}

static inline bool unwind_is_valid_return_address(const struct unwind_state *state,
						  const struct frame *frame)
{
	/* A mapping overrides the address limits, which some kernels and programs exceed. */
	if (frame->mapping)
		return !(frame->pc & (state->arch->instruction_alignment - 1));
	return !state->address_space->mappings.count &&
	       arch_is_user_code_address(state->arch, frame->pc);
}

/*
 * Appends `frame`, the next element of `state->frames`, whose pc and kind are set. Finds its
 * mapping, and changes its kind to LOCATION_INVALID if the pc cannot be a return address.
 */
static inline void unwind_append_frame(struct unwind_state *state, struct frame *frame)
{
	const struct mapping *callee_mapping = state->frame_count ? frame[-1].mapping : nullptr;
	uint64_t address = frame_get_lookup_address(frame);

	state->frame_count++;
	frame->cfa = 0;
	frame->mapping = likely(mapping_contains(callee_mapping, address))
				 ? callee_mapping
				 : address_space_find(state->address_space, address);
	if (frame->kind == LOCATION_RETURN && !unwind_is_valid_return_address(state, frame)) {
		frame->kind = LOCATION_INVALID;
		frame->mapping = nullptr;
	}
}

/* Gets the value that a DWARF register has in the frame at `frame_index`. */
bool unwind_recover_register(struct unwind_state *state, size_t frame_index,
			     unsigned register_number, uint64_t *ret);

/* Steps by evaluating the full CFI row of `frame`. */
bool unwind_step_by_dwarf(struct unwind_state *state, struct frame *frame);

/* Steps out of `frame`, which has no unwind rule, by its frame record or back chain. */
bool unwind_step_without_rule(struct unwind_state *state, struct frame *frame);

/* Steps out of `frame`, which is in anonymous memory, if it is one of CPython's trampolines. */
bool unwind_step_over_cpython_trampoline(struct unwind_state *state, struct frame *frame);

/* Continues beyond the end of the stack copy with the kernel's frame-pointer callchain. */
enum stack_termination unwind_continue_by_fp_callchain(struct unwind_state *state,
						       const uint64_t *addresses,
						       size_t address_count);

/* Sets `frame->fp` to a plausible frame record, if any. The stack then counts as unverified. */
void unwind_scan_for_fp(struct unwind_state *state, struct frame *frame);
