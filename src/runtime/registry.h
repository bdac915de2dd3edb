/* The language runtimes that write a perf map only on request, and the options that request it. */
#pragma once

#include "base/util.h"
#include "os/child_process.h"

enum runtime_id { RUNTIME_NODE, RUNTIME_JVM, RUNTIME_DOTNET, RUNTIME_PYTHON, RUNTIME_COUNT };

/* The patterns are for fnmatch() with FNM_EXTMATCH. */
struct runtime_kind {
	const char *name;
	/* Matches the base names of the runtime's executable and of its wrappers. */
	const char *command_pattern;
	/* Matches the base name of a file that only processes of this runtime map. */
	const char *binary_pattern;
	/* The variables that enable the perf map, terminated by a zeroed item. */
	struct environment_variable variables[3];
	/* Matches an argument or variable with which a user enables the perf map. */
	const char *perf_map_option_pattern;
	/* The fix for a process that was started without the options. */
	const char *remedy;
};

extern const struct runtime_kind runtime_kinds[RUNTIME_COUNT];

/* Returns the runtime that the command `argv` runs, directly or indirectly, or nullptr. */
const struct runtime_kind *runtime_find_by_command(char **argv);
/* Returns the runtime that the mapped file `path` belongs to, or nullptr. */
const struct runtime_kind *runtime_find_by_binary(const char *path);

/* Returns whether one of `strings`, which ends in nullptr, enables the perf map of `kind`. */
bool runtime_has_perf_map_option(const struct runtime_kind *kind, char **strings);
