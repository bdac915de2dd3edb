/* Interns frames as locations and stack nodes of the profile. Each function returns a stack id. */
#pragma once

#include "session/state.h"

/* Returns the DSO of `frame`, which has a mapping. For JIT code, that is its current version. */
struct dso *stack_find_user_dso(struct session *session, struct process *process,
				const struct frame *frame);

/* Returns the DSO of the kernel or of the module that contains `address`. */
struct dso *stack_find_kernel_dso(const struct session *session, uint64_t address);

/* Interns `callchain`, reusing the outer frames that it shares with the last stack of `thread`. */
uint32_t stack_intern_user_frames(struct session *session, struct thread *thread,
				  const struct callchain *callchain);

/* Appends the kernel callchain `addresses`, which starts with the leaf, to `stack`. */
uint32_t stack_append_kernel_frames(struct session *session, uint32_t stack,
				    const uint64_t *addresses, size_t address_count);

/* Appends the `frame_count` innermost frames of `source_stack` to `stack`. */
uint32_t stack_append_leaf_frames(struct session *session, uint32_t stack, uint32_t source_stack,
				  size_t frame_count);

/* Interns a one-frame stack for an address of a guest, which is in no image of the host. */
uint32_t stack_intern_guest_address(struct session *session, uint64_t address);

/* Appends `location` to `stack`, with the image of `dso`, or image 0 if `dso` is nullptr. */
uint32_t stack_append_frame(struct session *session, uint32_t stack, struct dso *dso,
			    struct location location);
