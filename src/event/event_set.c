/* Wraps perf_event_open(2) and the ioctls of perf events. */
#include "event/event_set.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "base/log.h"
#include "event/fd_table_thread.h"
#include "event/pmu_topology.h"
#include "perf/attr.h"

/*
 * A set keeps at most RLIMIT_NOFILE divided by this in the main descriptor table, which it shares
 * with the other sets and with the files that the target maps.
 */
constexpr size_t FD_LIMIT_DIVISOR = 12;
constexpr size_t MIN_FDS_PER_THREAD = 8;
/* The kernel's timer for cpu-clock and task-clock never expires sooner than this. */
constexpr uint64_t MIN_CLOCK_PERIOD_NS = 10 * NS_PER_US;
constexpr int NO_GROUP_FD = -1;

static struct error *open_in_group(struct perf_event_attr attr, pid_t pid, int cpu, int group_fd,
				   unsigned long flags, int *ret_fd)
{
	attr.size = sizeof(attr);
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	*ret_fd = syscall(SYS_perf_event_open, &attr, pid, cpu, group_fd,
			  flags | PERF_FLAG_FD_CLOEXEC);
	if (*ret_fd < 0)
		return error_from_errno(errno, "perf_event_open failed for pid %d and CPU %d", pid,
					cpu);
	return nullptr;
}

struct error *event_open(struct perf_event_attr attr, pid_t pid, int cpu, unsigned long flags,
			 int *ret_fd)
{
	return open_in_group(attr, pid, cpu, NO_GROUP_FD, flags, ret_fd);
}

static bool has_errno_value(const struct error *error, int errno_value)
{
	return error && error->errno_value == errno_value;
}

bool event_error_is_unsupported(const struct error *error)
{
	/* x86 returns EINVAL for a cache event that the processor does not define. */
	return has_errno_value(error, ENOENT) || has_errno_value(error, ENODEV) ||
	       has_errno_value(error, EOPNOTSUPP) || has_errno_value(error, EINVAL) ||
	       has_errno_value(error, ENXIO);
}

bool event_error_is_denied(const struct error *error)
{
	return has_errno_value(error, EACCES) || has_errno_value(error, EPERM);
}

bool event_is_kernel_only(const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_SOFTWARE)
		return attr->type == PERF_TYPE_TRACEPOINT;
	return attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
	       attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
	       attr->config == PERF_COUNT_SW_CGROUP_SWITCHES;
}

/* Returns the CPUs of `scope` on which `attr` opens. The caller frees the list. */
static int_vec list_event_cpus(const struct perf_event_attr *attr, const struct scope *scope)
{
	AUTO(pmu_free) struct pmu pmu = pmu_find_by_attr(attr);
	/* A dummy event opens on every CPU, because samples depend on all mmap records. */
	bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
	int_vec cpus = {};

	vec_foreach(cpu, &scope->cpus)
		if (is_dummy || (pmu_has_cpu(&pmu, *cpu) && scope_selects_cpu(scope, *cpu)))
			vec_push(&cpus, *cpu);
	return cpus;
}

/* Opens one instance for `id`, an item of scope->ids. Sets `*ret_fd` to -1 if it has exited. */
static struct error *open_instance(struct perf_event_attr attr, const struct scope *scope, int id,
				   int cpu, int group_fd, int *ret_fd)
{
	unsigned long flags = scope->kind == SCOPE_CGROUP ? PERF_FLAG_PID_CGROUP : 0;

	attr.inherit = scope_kind_is_inherited(scope->kind);
	attr.enable_on_exec = scope->kind == SCOPE_COMMAND && !attr.disabled;
	attr.disabled |= attr.enable_on_exec;

	struct error *error = open_in_group(attr, id, cpu, group_fd, flags, ret_fd);
	if (!has_errno_value(error, ESRCH))
		return error;
	error_free(error);
	return nullptr;
}

struct error *event_probe(const struct perf_event_attr *attr, const struct scope *scope)
{
	struct perf_event_attr disabled_attr = *attr;
	AUTO_VEC(int_vec) cpus = list_event_cpus(attr, scope);

	if (!cpus.count)
		return error_create("none of the selected CPUs is in the event's PMU; the file "
				    "`cpus` or `cpumask` in " PMU_DIRECTORY "PMU lists its CPUs");
	disabled_attr.disabled = 1;
	vec_foreach(id, &scope->ids) {
		AUTO_CLOSE int event_fd = -1;

		TRY(open_instance(disabled_attr, scope, *id, cpus.items[0], NO_GROUP_FD,
				  &event_fd));
		if (event_fd >= 0)
			return nullptr;
	}
	return error_from_errno(ESRCH, "perf_event_open failed for every thread");
}

/* Probes `attr`, and excludes guests from it if its PMU cannot count them, as Apple's cannot. */
static struct error *probe_with_guest_fallback(struct perf_event_attr *attr,
					       const struct scope *scope)
{
	struct error *error = event_probe(attr, scope);

	if (!has_errno_value(error, EINVAL) && !has_errno_value(error, EOPNOTSUPP))
		return error;

	struct perf_event_attr host_attr = *attr;
	host_attr.exclude_guest = 1;

	struct error *host_error = event_probe(&host_attr, scope);
	if (host_error) {
		error_free(host_error);
		return error;
	}
	error_free(error);
	*attr = host_attr;
	return nullptr;
}

static struct error *probe_with_feature_fallbacks(struct perf_event_attr *attr,
						  const struct scope *scope)
{
	struct error *error = probe_with_guest_fallback(attr, scope);

	/* PERF_FORMAT_LOST requires Linux 6.0. */
	if (!has_errno_value(error, EINVAL) || !(attr->read_format & PERF_FORMAT_LOST))
		return error;
	error_free(error);
	attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	return probe_with_guest_fallback(attr, scope);
}

/* Returns whether `error` means that the PMU of `attr`, such as msr, cannot exclude a mode. */
static bool is_mode_filter_rejected(const struct error *error, const struct perf_event_attr *attr)
{
	if (!has_errno_value(error, EINVAL) || attr->type < PERF_TYPE_MAX)
		return false;

	AUTO(pmu_free) struct pmu pmu = pmu_find_by_attr(attr);
	return pmu.kind != PMU_KIND_CORE;
}

/* Stores in `attr` the values that the kernel would use, because they determine what samples mean.
 */
static void apply_kernel_limits(struct perf_event_attr *attr)
{
	if (!attr->sample_period)
		return;
	if (event_attr_is_clock(attr->type, attr->config) && !attr->freq &&
	    attr->sample_period < MIN_CLOCK_PERIOD_NS) {
		log_info("using a period of %" PRIu64 " ns, the minimum of the kernel's timer",
			 MIN_CLOCK_PERIOD_NS);
		attr->sample_period = MIN_CLOCK_PERIOD_NS;
	}

	/* If the sysctl is unreadable, 0 leaves the choice to the kernel. */
	long max_stack = file_read_number("/proc/sys/kernel/perf_event_max_stack", 0);
	attr->sample_max_stack = MIN(max_stack, UINT16_MAX);
}

struct error *event_probe_with_user_fallback(struct perf_event_attr *attr,
					     const struct scope *scope, bool *ret_is_kernel_denied)
{
	apply_kernel_limits(attr);

	struct error *error = probe_with_feature_fallbacks(attr, scope);

	*ret_is_kernel_denied = has_errno_value(error, EACCES) && !attr->exclude_kernel &&
				!attr->exclude_user && !event_is_kernel_only(attr);
	if (*ret_is_kernel_denied) {
		error_free(error);
		attr->exclude_kernel = 1;
		attr->exclude_hv = 1;
		error = probe_with_feature_fallbacks(attr, scope);
		if (is_mode_filter_rejected(error, attr)) {
			error_free(error);
			error = error_from_errno(EACCES, "the event cannot exclude kernel mode");
		}
	}
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	return error;
}

uint64_t event_get_latest_id(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	AUTO_CLOSE int event_fd = -1;
	uint64_t id = 0;

	error_free(event_open(attr, 0, -1, 0, &event_fd));
	if (event_fd >= 0)
		ioctl(event_fd, PERF_EVENT_IOC_ID, &id);
	return id;
}

/* Moves set->fds to a new thread's descriptor table once they reach the set's limit. */
static void offload_fds(struct event_set *set)
{
	size_t max_fd_count = MAX((size_t)getdtablesize() / FD_LIMIT_DIVISOR, MIN_FDS_PER_THREAD);
	struct fd_table_thread *thread = nullptr;

	if (set->fds.count < max_fd_count)
		return;
	/* After a failure the descriptors stay in the main table, which may suffice. */
	error_free(fd_table_thread_create(&set->fds, &thread));
	if (thread)
		vec_push(&set->fd_table_threads, thread);
}

static struct error *open_on_each_cpu(struct event_set *set, const struct scope *scope, int id,
				      const int_vec *event_cpus, const int_vec *ring_fds)
{
	for (size_t i = 0; i < scope->cpus.count; i++) {
		int cpu = scope->cpus.items[i];
		int event_fd;

		if (!int_vec_contains(event_cpus, cpu))
			continue;
		TRY(open_instance(set->attr, scope, id, cpu, NO_GROUP_FD, &event_fd));
		if (event_fd < 0)
			break;
		vec_push(&set->fds, event_fd);
		if (ring_fds && ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fds->items[i]))
			return error_from_errno(errno, "cannot attach the ring buffer of CPU %d",
						cpu);
		if (set->bpf_program_fd >= 0 &&
		    ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, set->bpf_program_fd))
			return error_from_errno(errno, "cannot attach the BPF program on CPU %d",
						cpu);
		offload_fds(set);
	}
	return nullptr;
}

struct error *event_set_open(struct event_set *set, const struct scope *scope,
			     const int_vec *ring_fds)
{
	AUTO_VEC(int_vec) event_cpus = list_event_cpus(&set->attr, scope);

	vec_foreach(id, &scope->ids)
		TRY(open_on_each_cpu(set, scope, *id, &event_cpus, ring_fds));
	return nullptr;
}

static struct error *open_group_instance(const event_set_ref_vec *sets, const struct scope *scope,
					 int id, int cpu)
{
	int leader_fd = NO_GROUP_FD;

	vec_foreach(set, sets) {
		int event_fd;

		TRY(open_instance((*set)->attr, scope, id, cpu, leader_fd, &event_fd));
		if (event_fd < 0)
			break;
		vec_push(&(*set)->fds, event_fd);
		if (leader_fd == NO_GROUP_FD)
			leader_fd = event_fd;
	}
	vec_foreach(set, sets)
		offload_fds(*set);
	return nullptr;
}

struct error *event_set_open_group(const event_set_ref_vec *sets, const struct scope *scope)
{
	AUTO_VEC(int_vec) event_cpus = list_event_cpus(&sets->items[0]->attr, scope);

	vec_foreach(id, &scope->ids)
		vec_foreach(cpu, &event_cpus)
			TRY(open_group_instance(sets, scope, *id, *cpu));
	return nullptr;
}

void event_set_close(struct event_set *set)
{
	vec_foreach(event_fd, &set->fds)
		close(*event_fd);
	vec_foreach(thread, &set->fd_table_threads)
		fd_table_thread_destroy(*thread);
	vec_free(&set->fds);
	vec_free(&set->fd_table_threads);
}

static void visit_instances(const struct event_set *set, struct fd_visitor visitor)
{
	vec_foreach(event_fd, &set->fds)
		visitor.visit(*event_fd, visitor.context);
	vec_foreach(thread, &set->fd_table_threads)
		fd_table_thread_visit(*thread, visitor);
}

static void send_ioctl(int event_fd, void *context)
{
	const unsigned long *request = context;

	ioctl(event_fd, *request, 0);
}

void event_set_set_enabled(const struct event_set *set, bool is_enabled)
{
	unsigned long request = is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	visit_instances(set, (struct fd_visitor){ send_ioctl, &request });
}

static void add_instance_totals(int event_fd, void *context)
{
	struct event_totals *totals = context;
	/* Without PERF_FORMAT_LOST, the read is shorter and lost_count stays 0. */
	struct event_totals instance = {};

	if (read(event_fd, &instance, sizeof(instance)) < 0)
		return;
	totals->count += instance.count;
	totals->enabled_ns += instance.enabled_ns;
	totals->running_ns += instance.running_ns;
	totals->lost_count += instance.lost_count;
}

void event_set_read_totals(const struct event_set *set, struct event_totals *totals)
{
	visit_instances(set, (struct fd_visitor){ add_instance_totals, totals });
}
