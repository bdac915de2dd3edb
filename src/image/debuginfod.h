/* Downloads files from the servers in DEBUGINFOD_URLS. One timeout covers all requests. */
#pragma once

#include "base/build_id.h"

enum debuginfod_artifact { DEBUGINFOD_ARTIFACT_DEBUG_FILE, DEBUGINFOD_ARTIFACT_EXECUTABLE };

struct debuginfod_session;

/* Returns nullptr if DEBUGINFOD_URLS is empty. libdebuginfod is loaded by the first request. */
struct debuginfod_session *debuginfod_session_create(void);

/* Prints the files that were skipped after the timeout, and frees `session` (may be nullptr). */
void debuginfod_session_destroy(struct debuginfod_session *session);

/*
 * Returns a descriptor of the artifact, which the caller verifies and closes, or -1. `session` may
 * be nullptr. `image_path` identifies the file in messages.
 */
int debuginfod_session_fetch(struct debuginfod_session *session, enum debuginfod_artifact artifact,
			     const struct build_id *build_id, const char *image_path);
