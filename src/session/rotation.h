/* Empties the profile of a session between files, which bounds the memory of a long recording. */
#pragma once

#include "session/state.h"

/*
 * Empties the profile except for its header and events, and except for its symbols, which the
 * output thread resets. All samples and locations must have been submitted. Returns the images that
 * no process has used for an interval; the caller owns them.
 */
image_vec session_rotate_profile(struct session *session);
