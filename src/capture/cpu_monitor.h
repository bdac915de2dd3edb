/*
 * Detects CPUs that come online. The kernel permanently detaches the per-CPU events of a CPU that
 * goes offline, as all but one do during a suspend, and does not report it.
 */
#pragma once

#include "event/int_vec.h"

struct monitored_cpu {
	int cpu;
	/* A per-CPU dummy event, whose enabled time stops when it is detached; -1 while offline. */
	int event_fd;
	uint64_t enabled_ns;
};

/* A zeroed monitor has no CPUs. */
struct cpu_monitor {
	VEC(struct monitored_cpu) cpus;
	uint64_t last_poll_ns;
};

/* Returns `online_cpus` and the CPUs that can come online, in ascending order. */
int_vec cpu_monitor_list_present_cpus(const int_vec *online_cpus);

/*
 * Starts to monitor `cpus`, of which the caller knows `online_cpus` to be online. This requires the
 * permission to open per-CPU events.
 */
void cpu_monitor_open(struct cpu_monitor *monitor, const int_vec *cpus, const int_vec *online_cpus);
void cpu_monitor_close(struct cpu_monitor *monitor);

/* Returns the CPUs that have come online since the previous poll. The caller frees the list. */
int_vec cpu_monitor_poll(struct cpu_monitor *monitor);
