/* The options that select running processes, threads, CPUs or a cgroup as the target. */
#pragma once

#include "cmd/options.h"
#include "event/scope.h"

struct target_options {
	const char *pids, *tids, *cpus, *cgroup;
	bool system_wide;
};

// clang-format off
#define TARGET_OPTIONS(options) \
	OPTION_STRING("pid", 'p', "PIDS", "Attach to processes and their descendants", &(options)->pids), \
	OPTION_STRING("tid", 't', "TIDS", "Attach to these threads only", &(options)->tids), \
	OPTION_FLAG("all-cpus", 'a', "Monitor all CPUs, system-wide", &(options)->system_wide), \
	OPTION_STRING("cpu", 'C', "CPUS", "Monitor only these CPUs, such as 0-3,8", &(options)->cpus), \
	OPTION_STRING("cgroup", 'G', "PATH", "Monitor a cgroup and its descendants", &(options)->cgroup)
// clang-format on

/*
 * Validates and converts `options`. Exits with EXIT_USAGE if they conflict, or if there is neither
 * a target nor a command in `operands`.
 */
struct target target_options_parse(const struct command *command,
				   const struct target_options *options, char **operands);
