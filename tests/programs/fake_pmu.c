/*
 * A library for LD_PRELOAD that emulates hardware PMUs in perf_event_open(). It applies the rules
 * of Linux 6.1 for selecting a PMU to the machine that FAKE_PMU_MACHINE names, and appends "TYPE
 * CONFIG CPU IS_GROUP_MEMBER" to the file opened_events for each sampling event, and for each
 * counter that is not a disabled probe.
 *
 * CPU 0 is a big core and CPU 1 a little one, on which a thread spends 25% and 75% of its time. A
 * counter returns fixed values. A sampling event becomes cpu-clock.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARM_BIG_TYPE = 20, LITTLE_TYPE = 21, POWER_TYPE = 22 };
enum { BIG_CPU, LITTLE_CPU };

constexpr uint64_t ENABLED_NS = 1000000;
constexpr uint64_t MAX_GROUP_SIZE = 2;

/* The content of a counter's file. read() returns the first three members. */
struct counter {
	uint64_t count, enabled_ns, running_ns;
	uint64_t group_size, pmu_cpu;
};

static bool is_machine(const char *name)
{
	return strstr(getenv("FAKE_PMU_MACHINE") ?: "", name) != nullptr;
}

static int fail_with(int errno_value)
{
	errno = errno_value;
	return -1;
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* Returns the CPU of the core PMU that accepts the event, or -1 with errno set. */
static int select_core(const struct perf_event_attr *attr, int cpu)
{
	uint32_t type = is_generic(attr) ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
	bool is_unbound = !type || (is_machine("arm") && type == PERF_TYPE_RAW);
	int pmu_cpu =
		type == LITTLE_TYPE || (is_unbound && cpu == LITTLE_CPU) ? LITTLE_CPU : BIG_CPU;

	if ((is_generic(attr) && type && is_machine("arm")) || (cpu >= 0 && cpu != pmu_cpu))
		return fail_with(ENOENT);
	if (attr->type == PERF_TYPE_HW_CACHE || (is_machine("apple") && !attr->exclude_guest))
		return fail_with(EINVAL);
	/* Only the big core has bus-cycles. */
	if (is_generic(attr) && (uint32_t)attr->config == PERF_COUNT_HW_BUS_CYCLES &&
	    pmu_cpu == LITTLE_CPU)
		return fail_with(ENOENT);
	return pmu_cpu;
}

static int create_counter(struct counter counter, int group_fd)
{
	struct counter leader;

	if (group_fd >= 0) {
		if (pread(group_fd, &leader, sizeof(leader), 0) < 0 ||
		    leader.pmu_cpu != counter.pmu_cpu || ++leader.group_size >= MAX_GROUP_SIZE ||
		    pwrite(group_fd, &leader, sizeof(leader), 0) < 0)
			return fail_with(EINVAL);
	}

	int counter_fd = memfd_create("counter", MFD_CLOEXEC);
	if (pwrite(counter_fd, &counter, sizeof(counter), 0) < 0)
		abort();
	return counter_fd;
}

typedef long syscall_fn(long number, ...);

static int open_fake_event(syscall_fn *real_syscall, struct perf_event_attr attr, pid_t pid,
			   int cpu, int group_fd, unsigned long flags)
{
	if (attr.type == POWER_TYPE) {
		if (cpu < 0 || attr.sample_period || attr.exclude_kernel)
			return fail_with(EINVAL);
		return create_counter((struct counter){ .count = 5ULL << 31,
							.enabled_ns = ENABLED_NS,
							.running_ns = ENABLED_NS },
				      group_fd);
	}

	int pmu_cpu = select_core(&attr, cpu);
	if (pmu_cpu < 0)
		return -1;
	if (attr.sample_period) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_CPU_CLOCK;
		attr.precise_ip = 0;
		return (int)real_syscall(SYS_perf_event_open, &attr, pid, cpu, group_fd, flags);
	}

	struct counter counter = {
		.count = pmu_cpu == BIG_CPU ? 1000 : 600,
		.enabled_ns = ENABLED_NS,
		.running_ns = pmu_cpu == BIG_CPU ? ENABLED_NS / 4 : ENABLED_NS / 4 * 3,
		.pmu_cpu = pmu_cpu,
	};
	if (pid < 0)
		counter.running_ns = ENABLED_NS;
	if (is_machine("multiplexed")) {
		counter.count /= 2;
		counter.running_ns /= 2;
	}
	if (is_machine("occupied"))
		counter.count = counter.running_ns = 0;
	return create_counter(counter, group_fd);
}

static void log_event(const struct perf_event_attr *attr, int cpu, int group_fd)
{
	FILE *log = fopen("opened_events", "ae");

	if (!log)
		abort();
	fprintf(log, "%u %llu %d %d\n", attr->type, attr->config, cpu, group_fd >= 0);
	fclose(log);
}

long syscall(long __sysno, ...)
{
	long number = __sysno; /* the parameter has the name from glibc's declaration */
	syscall_fn *real_syscall = dlsym(RTLD_NEXT, "syscall");
	va_list list;

	va_start(list, __sysno);
	void *first = va_arg(list, void *);
	long rest[5];
	for (size_t i = 0; i < 5; i++)
		rest[i] = va_arg(list, long);
	va_end(list);

	const struct perf_event_attr *attr = first;
	if (number == SYS_perf_event_open && is_machine("no_perf_events"))
		return fail_with(ENOSYS);
	if (number != SYS_perf_event_open || !attr || attr->type == PERF_TYPE_SOFTWARE)
		return real_syscall(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);

	int event_fd = open_fake_event(real_syscall, *attr, (pid_t)rest[0], (int)rest[1],
				       (int)rest[2], rest[3]);
	if (event_fd >= 0 && (attr->sample_period || !attr->disabled || attr->enable_on_exec))
		log_event(attr, (int)rest[1], (int)rest[2]);
	return event_fd;
}
