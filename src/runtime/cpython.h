/* Recognizes CPython by the names of its files. */
#pragma once

#include "base/file.h"
#include "base/string.h"

#define CPYTHON_NAME "python3"

/* An fnmatch() pattern for the versions that can write a perf map: 3.12 and later. */
#define CPYTHON_WITH_PERF_MAP_PATTERN CPYTHON_NAME ".@(1[2-9]|[2-9][0-9])*"

/*
 * Returns whether `path` is a CPython executable or library of any version. A copy of the
 * executable, as in a virtual environment, may have no version in its name and still use
 * trampolines.
 */
static inline bool cpython_is_interpreter_path(const char *path)
{
	return strstr(path_get_basename(path), CPYTHON_NAME);
}
