/* Parses the CPU times in /proc and in the cgroup file system. */
#include "os/cpu_time.h"

#include <inttypes.h>
#include <time.h>

#include "base/file.h"

/* The numbers that proc_pid_stat(5) gives to the fields. */
enum stat_field {
	STAT_PPID = 4,
	STAT_UTIME = 14,
	STAT_STIME,
	STAT_CUTIME,
	STAT_CSTIME,
	STAT_NUM_THREADS = 20,
	STAT_STARTTIME = 22,
	STAT_VSIZE,
	STAT_FIELD_LIMIT,
};

/* The numbers of a "cpuN" line in /proc/stat. */
enum cpu_field {
	CPU_NUMBER,
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_IDLE,
	CPU_IOWAIT,
	CPU_IRQ,
	CPU_SOFTIRQ,
	CPU_STEAL,
	CPU_FIELD_COUNT,
};

/* Returns whether `text` starts with `count` decimal numbers. */
static bool parse_numbers(const char *text, uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *end;

		numbers[i] = strtoull(text, &end, 10);
		if (end == text)
			return false;
		text = end;
	}
	return true;
}

static struct cpu_time convert_ticks(uint64_t user_ticks, uint64_t system_ticks)
{
	return (struct cpu_time){ .total_ns = (user_ticks + system_ticks) * PROCFS_TICK_NS,
				  .system_ns = system_ticks * PROCFS_TICK_NS };
}

/* `text` may be nullptr. */
static bool parse_stat(const char *text, struct task_times *ret)
{
	/* The command name may contain any character. The state letter follows it. */
	const char *name_end = text ? strrchr(text, ')') : nullptr;
	size_t state_length = strlen(") S");
	uint64_t fields[STAT_FIELD_LIMIT];

	if (!name_end || strlen(name_end) < state_length ||
	    !parse_numbers(name_end + state_length, fields + STAT_PPID,
			   STAT_FIELD_LIMIT - STAT_PPID))
		return false;
	*ret = (struct task_times){
		.own = convert_ticks(fields[STAT_UTIME], fields[STAT_STIME]),
		.children = convert_ticks(fields[STAT_CUTIME], fields[STAT_CSTIME]),
		.parent_pid = fields[STAT_PPID],
		.thread_count = fields[STAT_NUM_THREADS],
		.start_ticks = fields[STAT_STARTTIME],
		.has_memory = fields[STAT_VSIZE] != 0,
	};
	return true;
}

bool cpu_time_read_process(uint32_t pid, struct task_times *ret)
{
	AUTO_FREE char *text = file_read_text("/proc/%" PRIu32 "/stat", pid);

	return parse_stat(text, ret);
}

bool cpu_time_read_thread(uint32_t tid, struct task_times *ret)
{
	AUTO_FREE char *text = file_read_text("/proc/%" PRIu32 "/task/%" PRIu32 "/stat", tid, tid);

	return parse_stat(text, ret);
}

bool cpu_time_read_process_clock(uint32_t pid, uint64_t *ret_ns)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
		return false;
	*ret_ns = time.tv_sec * NS_PER_S + time.tv_nsec;
	return true;
}

static bool parse_microseconds(const char *text, const char *key, uint64_t *ret_ns)
{
	const char *line = strstr(text, key);
	uint64_t time_us;

	if (!line || !parse_numbers(line + strlen(key), &time_us, 1))
		return false;
	*ret_ns = time_us * NS_PER_US;
	return true;
}

bool cpu_time_read_cgroup(int cgroup_fd, struct cpu_time *ret)
{
	AUTO_FREE char *text = file_read_text("/proc/self/fd/%d/cpu.stat", cgroup_fd);

	return text && parse_microseconds(text, "usage_usec", &ret->total_ns) &&
	       parse_microseconds(text, "system_usec", &ret->system_ns);
}

processor_times_vec cpu_time_read_processors(void)
{
	static const char line_prefix[] = "\ncpu";
	AUTO_FREE char *text = file_read_text("/proc/stat");
	processor_times_vec processors = {};

	/* The first line, which has the sums, is not preceded by a newline. */
	for (const char *line = text ? strstr(text, line_prefix) : nullptr; line;
	     line = strstr(line + 1, line_prefix)) {
		uint64_t fields[CPU_FIELD_COUNT];

		if (!parse_numbers(line + strlen(line_prefix), fields, CPU_FIELD_COUNT))
			continue;

		uint64_t busy_ticks = fields[CPU_USER] + fields[CPU_NICE] + fields[CPU_SYSTEM] +
				      fields[CPU_IRQ] + fields[CPU_SOFTIRQ];
		vec_push(&processors, (struct processor_times){
					      .cpu = (int)fields[CPU_NUMBER],
					      .busy_ns = busy_ticks * PROCFS_TICK_NS,
					      .idle_ns = (fields[CPU_IDLE] + fields[CPU_IOWAIT]) *
							 PROCFS_TICK_NS,
					      .steal_ns = fields[CPU_STEAL] * PROCFS_TICK_NS,
				      });
	}
	return processors;
}
