/*
 * Corrects the stacks of precise samples. Their address comes from the hardware (PEBS or IBS), but
 * their callchain starts where the interrupt arrived, some instructions later. During this skid the
 * thread may have called a function, returned from one, or entered or left the kernel.
 */
#pragma once

#include "session/state.h"

/*
 * Returns `sample`, or a copy whose kernel frames end at its precise address. The copy is valid
 * until the next call.
 */
const struct sample *skid_correct_kernel_frames(struct session *session,
						const struct sample *sample);

/*
 * Makes `precise_address` the leaf of `callchain`, which holds user frames of `process`. The
 * corrected frames are in session->frame_buffer.
 */
void skid_correct_user_frames(struct session *session, struct process *process,
			      uint64_t precise_address, struct callchain *callchain);

/*
 * IBS and older PEBS formats replace only the pc in the registers of `sample`, so the stack pointer
 * can belong to another frame. If `callchain`, the result of unwinding them, shows signs of that,
 * this replaces it with the stack that is unwound from the address of the interrupt.
 */
void skid_retry_unwinding(struct session *session, struct process *process,
			  const struct unwind_context *context, const struct sample *sample,
			  struct callchain *callchain);

/* Frees `corrector`, which may be nullptr. Call this before an image of the session is destroyed.
 */
void skid_corrector_destroy(struct skid_corrector *corrector);
