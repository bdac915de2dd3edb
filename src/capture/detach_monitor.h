/*
 * Detects that the kernel has detached the per-thread events of a process, which it does at the
 * exec of a setuid, setgid or execute-only file. Such a process reports its exec and then its exit,
 * without the mmap record of the new program in between.
 */
#pragma once

#include "capture/event_source.h"
#include "perf/decode.h"

struct loss_interval {
	uint64_t start_ns, end_ns;
};

/* Callers may poll the descriptors of `source.rings`. A zeroed monitor detects nothing. */
struct detach_monitor {
	struct event_source source;
	/* The latest exec of each process, as a struct monitored_exec, by pid. */
	struct map exec_by_pid;
	/* The intervals during which a ring was full. */
	VEC(struct loss_interval) losses;
};

/* Monitors the threads of `scope`. An error has the errno_value of the failed system call. */
[[nodiscard]] struct error *detach_monitor_open(struct detach_monitor *monitor,
						const struct scope *scope);
void detach_monitor_close(struct detach_monitor *monitor);

/* Consumes the pending records. Call this whenever a ring is readable. */
void detach_monitor_drain(struct detach_monitor *monitor);

/*
 * Drains the rings, and returns the name of a program whose events were detached, or nullptr. The
 * monitor owns the name.
 */
const char *detach_monitor_find_program(struct detach_monitor *monitor);
