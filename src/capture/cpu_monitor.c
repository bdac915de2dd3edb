/* Watches one dummy event on each CPU. The list in /sys would miss a CPU that returns quickly. */
#include "capture/cpu_monitor.h"

#include "base/clock.h"
#include "base/file.h"
#include "event/event_set.h"

/* The clock of perf events differs from CLOCK_MONOTONIC by less than one part in this many. */
constexpr uint64_t CLOCK_TOLERANCE_DIVISOR = 100;

int_vec cpu_monitor_list_present_cpus(const int_vec *online_cpus)
{
	AUTO_FREE char *list = file_read_text("/sys/devices/system/cpu/present");
	AUTO_VEC(int_vec) present_cpus = {};
	int max_cpu = *vec_get_last(online_cpus);
	int_vec cpus = {};

	if (list) {
		list[strcspn(list, "\n")] = '\0';
		error_free(int_vec_parse(list, &present_cpus));
	}
	if (present_cpus.count)
		max_cpu = MAX(max_cpu, *vec_get_last(&present_cpus));
	for (int cpu = 0; cpu <= max_cpu; cpu++)
		if (int_vec_contains(online_cpus, cpu) || int_vec_contains(&present_cpus, cpu))
			vec_push(&cpus, cpu);
	return cpus;
}

/* Returns false if the CPU is offline. */
static bool open_event(struct monitored_cpu *monitored)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.exclude_kernel = 1,
	};

	monitored->enabled_ns = 0;
	error_free(event_open(attr, -1, monitored->cpu, 0, &monitored->event_fd));
	return monitored->event_fd >= 0;
}

static void close_event(const struct monitored_cpu *monitored)
{
	if (monitored->event_fd >= 0)
		close(monitored->event_fd);
}

void cpu_monitor_open(struct cpu_monitor *monitor, const int_vec *cpus, const int_vec *online_cpus)
{
	monitor->last_poll_ns = clock_get_monotonic_ns();
	vec_foreach(cpu, cpus) {
		struct monitored_cpu monitored = { .cpu = *cpu, .event_fd = -1 };

		if (int_vec_contains(online_cpus, *cpu))
			open_event(&monitored);
		vec_push(&monitor->cpus, monitored);
	}
}

void cpu_monitor_close(struct cpu_monitor *monitor)
{
	vec_foreach(monitored, &monitor->cpus)
		close_event(monitored);
	vec_free(&monitor->cpus);
}

/* Returns the increase of the event's enabled time since the previous read. */
static uint64_t read_enabled_time_increase(struct monitored_cpu *monitored)
{
	struct event_totals totals = {};
	uint64_t previous_ns = monitored->enabled_ns;

	if (read(monitored->event_fd, &totals, sizeof(totals)) > 0)
		monitored->enabled_ns = totals.enabled_ns;
	return monitored->enabled_ns - previous_ns;
}

/* Each read interrupts the CPU, so there is a second one only if the first leaves a doubt. */
static bool is_event_attached(struct monitored_cpu *monitored, uint64_t elapsed_ns)
{
	uint64_t min_increase_ns = elapsed_ns - elapsed_ns / CLOCK_TOLERANCE_DIVISOR;

	if (monitored->event_fd < 0)
		return false;
	if (read_enabled_time_increase(monitored) >= min_increase_ns)
		return true;
	return read_enabled_time_increase(monitored) > 0;
}

int_vec cpu_monitor_poll(struct cpu_monitor *monitor)
{
	uint64_t now_ns = clock_get_monotonic_ns();
	int_vec started_cpus = {};

	vec_foreach(monitored, &monitor->cpus) {
		if (is_event_attached(monitored, now_ns - monitor->last_poll_ns))
			continue;
		close_event(monitored);
		if (open_event(monitored))
			vec_push(&started_cpus, monitored->cpu);
	}
	monitor->last_poll_ns = now_ns;
	return started_cpus;
}
