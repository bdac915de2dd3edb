/* Reads the CPU time that the scheduler has accounted, which is independent of perf events. */
#pragma once

#include "base/vec.h"

/* The unit of the times in /proc. It is also the longest scheduler tick. */
constexpr uint64_t PROCFS_TICK_NS = 10 * NS_PER_MS;

struct cpu_time {
	uint64_t total_ns;
	/* The part in kernel mode. The kernel estimates it from the ticks that found it there. */
	uint64_t system_ns;
};

static inline struct cpu_time cpu_time_add(struct cpu_time left, struct cpu_time right)
{
	return (struct cpu_time){ left.total_ns + right.total_ns,
				  left.system_ns + right.system_ns };
}

/* Returns the difference, whose members are 0 where they would be negative. */
static inline struct cpu_time cpu_time_subtract(struct cpu_time left, struct cpu_time right)
{
	return (struct cpu_time){ saturating_sub(left.total_ns, right.total_ns),
				  saturating_sub(left.system_ns, right.system_ns) };
}

/* Selected fields of a `stat` file. Each time is rounded down by up to two PROCFS_TICK_NS. */
struct task_times {
	struct cpu_time own;
	/* The children that the process has reaped, with the children that they had reaped. */
	struct cpu_time children;
	uint32_t parent_pid, thread_count;
	/* The start time, which distinguishes the successive users of an id. */
	uint64_t start_ticks;
	bool has_memory;
};

/* Each of these two returns false if /proc does not show the task. */
bool cpu_time_read_process(uint32_t pid, struct task_times *ret);
bool cpu_time_read_thread(uint32_t tid, struct task_times *ret);

/* Reads the exact time of all current and former threads of `pid`, or fails if it was reaped. */
bool cpu_time_read_process_clock(uint32_t pid, uint64_t *ret_ns);

/* Reads the time of the cgroup v2 `cgroup_fd` and its descendants. */
bool cpu_time_read_cgroup(int cgroup_fd, struct cpu_time *ret);

/* The times of one CPU since boot. */
struct processor_times {
	int cpu;
	uint64_t busy_ns, idle_ns;
	/* The time for which the hypervisor ran something else. The other two exclude it. */
	uint64_t steal_ns;
};

typedef VEC(struct processor_times) processor_times_vec;

/* Returns the times of the online CPUs, in ascending order. The caller frees the list. */
processor_times_vec cpu_time_read_processors(void);
