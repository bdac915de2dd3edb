/* Resolves a target to thread ids, a cgroup descriptor and CPUs, through /proc and /sys. */
#include "event/scope.h"

#include "base/file.h"
#include "base/map.h"
#include "os/cgroup.h"
#include "os/procfs.h"

static int_vec list_online_cpus(void)
{
	AUTO_FREE char *list = file_read_text("/sys/devices/system/cpu/online");
	int_vec cpus = {};

	if (list) {
		list[strcspn(list, "\n")] = '\0';
		error_free(int_vec_parse(list, &cpus));
	}
	if (cpus.count)
		return cpus;

	/* A container may have no /sys. */
	long cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
	for (int cpu = 0; cpu < cpu_count; cpu++)
		vec_push(&cpus, cpu);
	return cpus;
}

void target_free(struct target *target)
{
	vec_free(&target->pids);
	vec_free(&target->tids);
	vec_free(&target->cpus);
}

static bool is_thread_alive(int tid)
{
	struct procfs_status status;

	return procfs_read_status(tid, &status) && status.state != 'Z';
}

/* A main thread that has exited remains a zombie while the other threads run. */
static bool is_process_alive(int pid)
{
	struct procfs_status status;

	return procfs_read_status(pid, &status) && (status.state != 'Z' || status.thread_count > 1);
}

bool target_has_exited(const struct target *target)
{
	vec_foreach(pid, &target->pids)
		if (is_process_alive(*pid))
			return false;
	vec_foreach(tid, &target->tids)
		if (is_thread_alive(*tid))
			return false;
	return target->pids.count || target->tids.count;
}

/* Returns the distinct pids of the processes that contain the threads `tids`. */
static u32_vec list_containing_processes(const int_vec *tids)
{
	AUTO(map_free) struct map is_listed = {};
	u32_vec pids = {};
	struct procfs_status status;

	vec_foreach(tid, tids) {
		if (procfs_read_status(*tid, &status) && !map_contains(&is_listed, status.pid)) {
			map_add_key(&is_listed, status.pid);
			vec_push(&pids, status.pid);
		}
	}
	return pids;
}

u32_vec scope_list_processes(const struct scope *scope, const struct target *target)
{
	if (scope->kind == SCOPE_SYSTEM_WIDE)
		return procfs_list_ids("/proc");
	if (scope->kind == SCOPE_CGROUP)
		return cgroup_list_processes(scope->ids.items[0]);

	const int_vec *root_ids = scope->kind == SCOPE_PROCESS_TREES ? &target->pids : &scope->ids;
	u32_vec pids = list_containing_processes(root_ids);

	if (scope_kind_is_inherited(scope->kind))
		procfs_add_descendants(&pids);
	return pids;
}

int_vec scope_add_new_threads(struct scope *scope, const struct target *target)
{
	AUTO_VEC(u32_vec) pids = scope_list_processes(scope, target);
	AUTO(map_free) struct map is_in_scope = {};
	int_vec new_tids = {};

	vec_foreach(tid, &scope->ids)
		map_add_key(&is_in_scope, *tid);
	vec_foreach(pid, &pids) {
		AUTO_VEC(u32_vec) tids = procfs_list_ids("/proc/%u/task", *pid);

		vec_foreach(tid, &tids)
			if (!map_contains(&is_in_scope, *tid))
				vec_push(&new_tids, *tid);
	}
	vec_append(&scope->ids, new_tids.items, new_tids.count);
	return new_tids;
}

static struct error *validate_target(const struct target *target, const int_vec *online_cpus)
{
	vec_foreach(cpu, &target->cpus)
		if (!int_vec_contains(online_cpus, *cpu))
			return error_create("CPU %d is not online", *cpu);
	vec_foreach(pid, &target->pids)
		if (!is_process_alive(*pid))
			return error_create("there is no running process %d", *pid);
	vec_foreach(tid, &target->tids)
		if (!is_thread_alive(*tid))
			return error_create("there is no running thread %d", *tid);
	return nullptr;
}

/* Sets scope->kind and scope->ids. */
static struct error *resolve_target(struct scope *scope, const struct target *target,
				    pid_t command_pid)
{
	TRY(validate_target(target, &scope->cpus));
	if (target->pids.count) {
		scope->kind = SCOPE_PROCESS_TREES;

		int_vec new_tids = scope_add_new_threads(scope, target);
		vec_free(&new_tids);
	} else if (target->tids.count) {
		scope->kind = SCOPE_THREADS;
		vec_append(&scope->ids, target->tids.items, target->tids.count);
	} else if (target->cgroup) {
		int cgroup_fd;

		TRY(cgroup_open(target->cgroup, &cgroup_fd));
		scope->kind = SCOPE_CGROUP;
		vec_push(&scope->ids, cgroup_fd);
	} else if (target->system_wide) {
		scope->kind = SCOPE_SYSTEM_WIDE;
		vec_push(&scope->ids, -1);
	} else {
		scope->kind = SCOPE_COMMAND;
		vec_push(&scope->ids, command_pid);
	}
	return nullptr;
}

struct error *scope_open(struct scope *scope, const struct target *target, pid_t command_pid)
{
	*scope = (struct scope){ .cpus = list_online_cpus(), .sampled_cpus = &target->cpus };

	struct error *error = resolve_target(scope, target, command_pid);
	if (error)
		scope_close(scope);
	return error;
}

void scope_close(struct scope *scope)
{
	if (scope->kind == SCOPE_CGROUP)
		close(scope->ids.items[0]);
	vec_free(&scope->ids);
	vec_free(&scope->cpus);
	*scope = (struct scope){};
}
