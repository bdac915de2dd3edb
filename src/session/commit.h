/* The commit phase of a round: applies one event to the task table and the profile. */
#pragma once

#include "session/round.h"
#include "session/state.h"

/* Applies `event`. `result` is the precomputed stack of a sample, or nullptr. */
struct unwind_summary session_commit_event(struct session *session,
					   const struct session_event *event,
					   const struct unwind_result *result);
