/* Follows the time of each process into the totals of the parent that reaps it. */
#include "os/process_tree.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* The sums of one poll. */
struct poll_state {
	struct process_tree_poll result;
	/* The increase of the time of reaped children. */
	struct cpu_time children_time;
	/* The time that earlier polls counted for the processes that have been reaped since. */
	struct cpu_time reaped_time;
};

void process_tree_free(struct process_tree *tree)
{
	vec_free(&tree->processes);
	map_free(&tree->pids);
}

void process_tree_add(struct process_tree *tree, uint32_t pid)
{
	if (pid == (uint32_t)getpid() || map_contains(&tree->pids, pid))
		return;
	map_add_key(&tree->pids, pid);
	vec_push(&tree->processes, (struct tree_process){ .pid = pid });
}

static void add_children(struct process_tree *tree, uint32_t pid)
{
	AUTO_FREE char *list =
		file_read_text("/proc/%" PRIu32 "/task/%" PRIu32 "/children", pid, pid);

	for (char *cursor = list; cursor;) {
		uint32_t child_pid = strtoul(cursor, &cursor, 10);

		if (!child_pid)
			return;
		process_tree_add(tree, child_pid);
	}
}

/* The files of a process that is not dumpable belong to root, unlike its directory. */
static bool is_process_protected(uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%" PRIu32, pid);
	AUTO_CLOSE int directory_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat directory, file;

	if (directory_fd < 0 || fstat(directory_fd, &directory) != 0 ||
	    fstatat(directory_fd, "stat", &file, 0) != 0)
		return false;
	return file.st_uid != directory.st_uid || (geteuid() != 0 && file.st_uid != geteuid());
}

static uint64_t convert_timeval(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static void read_own_children(struct process_tree *tree, struct poll_state *state)
{
	struct rusage usage = {};

	getrusage(RUSAGE_CHILDREN, &usage);

	struct cpu_time time = {
		.total_ns = convert_timeval(usage.ru_utime) + convert_timeval(usage.ru_stime),
		.system_ns = convert_timeval(usage.ru_stime),
	};

	state->children_time = cpu_time_subtract(time, tree->own_children_time);
	tree->own_children_time = time;
	tree->own_children_switch_count = usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Reads the `stat` file of the process at `index`. The result is zeroed if it has been reaped. */
static struct task_times read_times(struct process_tree *tree, size_t index)
{
	struct tree_process process = tree->processes.items[index];
	struct task_times times;

	if (!cpu_time_read_process(process.pid, &times) ||
	    (process.times.start_ticks && times.start_ticks != process.times.start_ticks))
		return (struct task_times){};
	add_children(tree, process.pid);
	return times;
}

static bool is_reaped_within_tree(const struct process_tree *tree, const struct task_times *times)
{
	return map_contains(&tree->pids, times->parent_pid) ||
	       (tree->has_own_children && times->parent_pid == (uint32_t)getpid());
}

/* Counts the time of `process` up to `times`. Returns false if the process has been reaped. */
static bool update_process(struct process_tree *tree, struct tree_process *process,
			   struct task_times times, struct poll_state *state)
{
	struct process_tree_poll *result = &state->result;
	const struct task_times *previous = &process->times;

	if (!times.start_ticks || !cpu_time_read_process_clock(process->pid, &times.own.total_ns)) {
		if (is_reaped_within_tree(tree, previous))
			state->reaped_time =
				cpu_time_add(state->reaped_time,
					     cpu_time_add(previous->own, previous->children));
		return false;
	}
	result->time = cpu_time_add(result->time, cpu_time_subtract(times.own, previous->own));
	state->children_time = cpu_time_add(state->children_time,
					    cpu_time_subtract(times.children, previous->children));
	result->thread_count += times.thread_count;
	if (times.children.total_ns)
		result->parent_count++;
	/* The files of a process without memory, such as a zombie, always belong to root. */
	if (times.has_memory && times.own.total_ns != previous->own.total_ns &&
	    is_process_protected(process->pid))
		result->has_protected_process = true;
	if (!is_reaped_within_tree(tree, &times))
		tree->had_orphan = true;
	process->times = times;
	return true;
}

/*
 * Returns the part of the children's time that no poll has counted. Counted time appears in the
 * parent by the next poll, except for the rounding, or else never.
 */
static struct cpu_time settle_children_time(struct process_tree *tree,
					    const struct poll_state *state)
{
	struct cpu_time counted = cpu_time_add(tree->counted_children_time, state->reaped_time);
	struct cpu_time remaining = cpu_time_subtract(counted, state->children_time);
	uint64_t rounding_ns = 2 * PROCFS_TICK_NS * tree->processes.count;

	tree->counted_children_time = (struct cpu_time){
		.total_ns = MIN(remaining.total_ns, state->reaped_time.total_ns + rounding_ns),
		.system_ns = MIN(remaining.system_ns, state->reaped_time.system_ns + rounding_ns),
	};
	return cpu_time_subtract(state->children_time, counted);
}

struct process_tree_poll process_tree_poll(struct process_tree *tree)
{
	VEC(struct task_times) times = {};
	AUTO_VEC(u32_vec) reaped_pids = {};
	struct poll_state state = {};
	size_t running_count = 0;

	/*
	 * All parents are read before any CPU clock, so the time of a process whose clock still
	 * exists is in none of them.
	 */
	if (tree->has_own_children)
		read_own_children(tree, &state);
	for (size_t i = 0; i < tree->processes.count; i++)
		vec_push(&times, read_times(tree, i));
	for (size_t i = 0; i < times.count; i++) {
		struct tree_process *process = &tree->processes.items[i];

		if (update_process(tree, process, times.items[i], &state))
			tree->processes.items[running_count++] = *process;
		else
			vec_push(&reaped_pids, process->pid);
	}
	vec_free(&times);
	tree->processes.count = running_count;
	vec_foreach(pid, &reaped_pids)
		map_remove(&tree->pids, *pid);
	state.result.time = cpu_time_add(state.result.time, settle_children_time(tree, &state));
	return state.result;
}

uint64_t process_tree_get_switch_count(const struct process_tree *tree)
{
	bool is_complete = tree->has_own_children && !tree->processes.count && !tree->had_orphan;

	return is_complete ? tree->own_children_switch_count : UINT64_MAX;
}
