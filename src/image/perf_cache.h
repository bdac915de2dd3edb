/* Reads perf's build-id cache: $PERF_BUILDID_DIR, or ~/.debug. */
#pragma once

#include "base/build_id.h"

/*
 * Opens the cached file `file_name` ("elf", "vdso" or "kallsyms") of `build_id`, or returns -1. The
 * caller verifies the content.
 */
int perf_cache_open_file(const struct build_id *build_id, const char *file_name);
