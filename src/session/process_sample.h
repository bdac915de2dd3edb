/* Adds samples and deferred callchains to the profile of a session. */
#pragma once

#include "session/round.h"
#include "session/state.h"

/* Returns the id of `thread`, under its current name, in the profile. */
uint32_t session_intern_thread(struct session *session, struct thread *thread);

/* Returns the stack of `sample`, without adding a row. `result` may be nullptr. */
uint32_t session_intern_stack(struct session *session, struct thread *thread,
			      const struct sample *sample, const struct unwind_result *result,
			      struct unwind_summary *ret_summary);

/* Adds the sample in `event`. `result` is its precomputed stack, or nullptr. */
struct unwind_summary session_process_sample(struct session *session,
					     const struct session_event *event,
					     const struct unwind_result *result);

/* Adds the user frames in `event` to the earlier samples that have its cookie. */
void session_process_deferred_callchain(struct session *session, const struct session_event *event);
