/* Maintains the table of runtime processes from mmap, fork and exit events. */
#include "runtime/perf_map_setup.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "os/procfs.h"
#include "runtime/jvm_perf_map.h"
#include "runtime/process_arguments.h"
#include "runtime/runtime_files.h"

/* The output thread has read the perf map of a process this long after its exit. */
constexpr uint64_t EXITED_PROCESS_RETENTION_NS = 30 * NS_PER_S;

struct runtime_process {
	const struct runtime_kind *kind;
	uint32_t pid, inner_pid;
	/* The directory in which node started, or nullptr. */
	char *working_directory;
	/* The process's own arguments enable the perf map. */
	bool user_enabled_perf_map;
	/* 0 until the process exits. */
	uint64_t exit_timestamp_ns;
	/* nullptr unless the process is a JVM that sonde may attach to. */
	struct jvm_perf_map *jvm_perf_map;
};

struct perf_map_requests {
	VEC(struct jvm_perf_map *) perf_maps;
};

static enum runtime_id get_runtime_id(const struct runtime_process *process)
{
	return process->kind - runtime_kinds;
}

void perf_map_setup_handle_launch(struct perf_map_setup *setup, const struct runtime_kind *kind,
				  char **argv, uint32_t pid)
{
	setup->configured_runtime = kind;
	setup->user_enabled_perf_map = runtime_has_perf_map_option(kind, argv) ||
				       runtime_has_perf_map_option(kind, environ);
	/* File timestamps come from the coarse clock. */
	setup->start_realtime_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
	map_add_key(&setup->descendant_pids, pid);
}

/* Adds process `pid`, or updates its entry after an exec, a resync or a reuse of the pid. */
static void add_process(struct perf_map_setup *setup, uint32_t pid, const struct runtime_kind *kind)
{
	struct runtime_process *process = map_get_pointer(&setup->processes, pid);
	struct procfs_status status;

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		map_put_pointer(&setup->processes, pid, process);
	}
	if (process->exit_timestamp_ns || process->kind != kind)
		jvm_perf_map_put(MOVE_POINTER(process->jvm_perf_map));
	free(MOVE_POINTER(process->working_directory));
	process->kind = kind;
	process->pid = pid;
	process->inner_pid = procfs_read_status(pid, &status) ? status.innermost_pid : pid;
	process->user_enabled_perf_map = process_has_argument(pid, kind->perf_map_option_pattern);
	process->exit_timestamp_ns = 0;
	if (get_runtime_id(process) == RUNTIME_NODE) {
		AUTO_FREE char *cwd_link = xasprintf("/proc/%u/cwd", pid);

		process->working_directory = realpath(cwd_link, nullptr);
	}
	if (get_runtime_id(process) == RUNTIME_JVM && setup->may_attach && !process->jvm_perf_map)
		process->jvm_perf_map =
			jvm_perf_map_create(pid, process->inner_pid, setup->start_realtime_ns);
}

void perf_map_setup_handle_mmap(struct perf_map_setup *setup, const struct session_event *event)
{
	if (event->type != SESSION_EVENT_MMAP || !event->mmap.is_executable ||
	    !(setup->configured_runtime || setup->monitor_all_processes))
		return;

	const struct runtime_kind *kind = runtime_find_by_binary(event->mmap.path);
	if (kind)
		add_process(setup, event->pid, kind);
}

void perf_map_setup_handle_fork(struct perf_map_setup *setup, const struct session_event *event)
{
	uint32_t parent_pid = event->fork.parent_pid;

	if (event->pid == parent_pid || event->fork.is_synthesized)
		return;
	if (!map_contains(&setup->descendant_pids, parent_pid)) {
		map_remove(&setup->descendant_pids, event->pid);
		return;
	}
	map_add_key(&setup->descendant_pids, event->pid);

	/* Only Python continues in the child of a fork, where it writes a new perf map. */
	const struct runtime_process *parent = map_get_pointer(&setup->processes, parent_pid);
	if (parent && get_runtime_id(parent) == RUNTIME_PYTHON &&
	    !map_contains(&setup->processes, event->pid))
		add_process(setup, event->pid, parent->kind);
}

void perf_map_setup_handle_exit(struct perf_map_setup *setup, const struct session_event *event)
{
	struct runtime_process *process = map_get_pointer(&setup->processes, event->tid);

	if (process)
		process->exit_timestamp_ns = event->timestamp_ns;
	else
		map_remove(&setup->descendant_pids, event->tid);
}

static bool is_target(const struct perf_map_setup *setup, const struct runtime_process *process)
{
	return setup->monitor_all_processes || map_get(&setup->descendant_pids, process->pid);
}

/* Returns whether `process` is still running and lacks the option that its remedy names. */
static bool lacks_profiling_option(const struct runtime_process *process)
{
	AUTO_CLOSE int tmp_fd = runtime_files_open_tmp(process->pid);

	if (tmp_fd < 0)
		return false;
	if (get_runtime_id(process) == RUNTIME_JVM)
		return !process_has_argument_or_variable(process->pid, "*+PreserveFramePointer*");
	return !runtime_files_has_perf_map(tmp_fd, process->inner_pid) &&
	       !process_has_argument_or_variable(process->pid,
						 process->kind->perf_map_option_pattern);
}

void perf_map_setup_print_remedies(struct perf_map_setup *setup)
{
	map_foreach(entry, &setup->processes) {
		const struct runtime_process *process = map_entry_get_pointer(entry);
		bool *was_printed = &setup->was_remedy_printed[get_runtime_id(process)];

		if (*was_printed || !is_target(setup, process) || !lacks_profiling_option(process))
			continue;
		*was_printed = true;
		log_info("process %u is %s: %s", process->pid, process->kind->name,
			 process->kind->remedy);
	}
}

struct perf_map_requests *perf_map_setup_create_requests(const struct perf_map_setup *setup)
{
	struct perf_map_requests *requests = xcalloc(1, sizeof(*requests));

	map_foreach(entry, &setup->processes) {
		const struct runtime_process *process = map_entry_get_pointer(entry);

		if (process->jvm_perf_map && is_target(setup, process))
			vec_push(&requests->perf_maps, jvm_perf_map_get(process->jvm_perf_map));
	}
	return requests;
}

void perf_map_requests_run(struct perf_map_requests *requests)
{
	vec_foreach(perf_map, &requests->perf_maps) {
		jvm_perf_map_update(*perf_map);
		jvm_perf_map_put(*perf_map);
	}
	vec_free(&requests->perf_maps);
	free(requests);
}

/*
 * V8 creates a log file along with its perf map, and NODE_OPTIONS accepts no option to prevent it.
 */
static void remove_isolate_logs(const struct perf_map_setup *setup,
				const struct runtime_process *process)
{
	AUTO_FREE char *pattern = xasprintf("isolate-0x*-%u-v8.log", process->inner_pid);
	const char *directory_path = process->working_directory ?: ".";
	AUTO_CLOSE int directory_fd = open(directory_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_STRING_VEC string_vec names = file_list_directory(directory_path, pattern);

	vec_foreach(name, &names)
		runtime_files_remove_if_new(directory_fd, setup->start_realtime_ns, "%s", *name);
}

/* Returns whether `process` writes files to the host's /tmp only because of sonde's variables. */
static bool was_configured_by_sonde(const struct perf_map_setup *setup,
				    const struct runtime_process *process)
{
	return process->kind == setup->configured_runtime && !setup->user_enabled_perf_map &&
	       !process->user_enabled_perf_map &&
	       map_contains(&setup->descendant_pids, process->pid) &&
	       process->inner_pid == process->pid;
}

static void remove_files(const struct perf_map_setup *setup, const struct runtime_process *process)
{
	AUTO_CLOSE int tmp_fd = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	uint64_t start_ns = setup->start_realtime_ns;

	runtime_files_remove_if_new(tmp_fd, start_ns, "perf-%u.map", process->pid);
	if (get_runtime_id(process) == RUNTIME_NODE)
		remove_isolate_logs(setup, process);
	if (get_runtime_id(process) == RUNTIME_DOTNET) {
		runtime_files_remove_if_new(tmp_fd, start_ns, "perfinfo-%u.map", process->pid);
		runtime_files_remove_if_new(tmp_fd, start_ns, "jit-%u.dump", process->pid);
	}
}

static void destroy_process(struct perf_map_setup *setup, struct runtime_process *process)
{
	if (was_configured_by_sonde(setup, process))
		remove_files(setup, process);
	map_remove(&setup->descendant_pids, process->pid);
	jvm_perf_map_put(process->jvm_perf_map);
	free(process->working_directory);
	free(process);
}

void perf_map_setup_remove_exited(struct perf_map_setup *setup, uint64_t now_ns)
{
	struct map remaining_processes = {};

	map_foreach(entry, &setup->processes) {
		struct runtime_process *process = map_entry_get_pointer(entry);

		if (process->exit_timestamp_ns &&
		    process->exit_timestamp_ns + EXITED_PROCESS_RETENTION_NS < now_ns)
			destroy_process(setup, process);
		else
			map_put_pointer(&remaining_processes, entry->key, process);
	}
	map_free(&setup->processes);
	setup->processes = remaining_processes;
}

void perf_map_setup_close(struct perf_map_setup *setup)
{
	map_foreach(entry, &setup->processes)
		destroy_process(setup, map_entry_get_pointer(entry));
	map_free(&setup->processes);
	map_free(&setup->descendant_pids);
}
