/* Tracks the processes of language runtimes, to obtain their perf maps and to remove them later. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "perf/session_event.h"
#include "runtime/registry.h"

/* A zeroed struct affects no process. */
struct perf_map_setup {
	/* The runtime whose variables sonde added to the command's environment, or nullptr. */
	const struct runtime_kind *configured_runtime;
	/* The user enabled the perf map too, so sonde leaves the files in place. */
	bool user_enabled_perf_map;
	/* Every sampled process is a target that the user chose, not only the command's. */
	bool monitor_all_processes;
	bool may_attach;
	bool was_remedy_printed[RUNTIME_COUNT];
	uint64_t start_realtime_ns;
	/* The set of the command and its descendants. */
	struct map descendant_pids;
	/* The processes of runtimes, by pid. */
	struct map processes;
};

/* The JVMs that should write their perf maps now. */
struct perf_map_requests;

/*
 * Records that the command `argv`, process `pid`, has the variables of `kind` in its environment.
 */
void perf_map_setup_handle_launch(struct perf_map_setup *setup, const struct runtime_kind *kind,
				  char **argv, uint32_t pid);

/* Detects a runtime by its binary. Call this as early as possible, since it reads /proc. */
void perf_map_setup_handle_mmap(struct perf_map_setup *setup, const struct session_event *event);
/* Call these two in time order. */
void perf_map_setup_handle_fork(struct perf_map_setup *setup, const struct session_event *event);
void perf_map_setup_handle_exit(struct perf_map_setup *setup, const struct session_event *event);

/* Warns, once for each runtime, about a running process that lacks an option for profiling. */
void perf_map_setup_print_remedies(struct perf_map_setup *setup);

/* Returns the requests to run before the last symbolization of a file. This does not block. */
[[nodiscard]] struct perf_map_requests *
perf_map_setup_create_requests(const struct perf_map_setup *setup);

/* Runs and frees `requests`. This can block for seconds, and does not access the setup. */
void perf_map_requests_run(struct perf_map_requests *requests);

/*
 * Removes the processes that exited long before `now_ns`, and the files that sonde made them write.
 */
void perf_map_setup_remove_exited(struct perf_map_setup *setup, uint64_t now_ns);
/* Removes all processes and their files in the same way. */
void perf_map_setup_close(struct perf_map_setup *setup);
