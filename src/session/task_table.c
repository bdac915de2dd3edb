/* Applies side-band events to the thread and process tables. */
#include "session/task_table.h"

/* A thread is still sampled after its exit record, while the kernel frees its address space. */
constexpr uint64_t EXIT_GRACE_NS = 5 * NS_PER_S;
constexpr size_t MIN_EXITS_PER_SWEEP = 256;
constexpr size_t MAX_JIT_ANCESTOR_COUNT = 16;

static void advance_generation(struct task_table *tasks, struct process *process)
{
	process->generation = ++tasks->last_generation;
}

static struct process *add_process(struct task_table *tasks, uint32_t pid)
{
	struct process *process = xmalloc(sizeof(*process));

	*process = (struct process){ .pid = pid, .is_stale = tasks->lost_until_ns != 0 };
	advance_generation(tasks, process);
	map_put_pointer(&tasks->processes, pid, process);
	return process;
}

static void release_process(struct task_table *tasks, struct process *process)
{
	if (--process->refcount)
		return;
	/* The pid may already belong to a newer process. */
	if (map_get_pointer(&tasks->processes, process->pid) == process) {
		map_remove(&tasks->processes, process->pid);
		dso_cache_remove_jit(tasks->dso_cache, process->pid);
	}
	address_space_free(&process->address_space);
	vec_free(&process->inherited_jit_code);
	free(process);
}

static void destroy_thread(struct task_table *tasks, struct thread *thread)
{
	release_process(tasks, thread->process);
	vec_free(&thread->stack_cache.frames);
	vec_free(&thread->deferred_samples);
	if (thread->off_cpu)
		vec_free(&thread->off_cpu->polled.missed_waits);
	free(thread->off_cpu);
	free(thread->comm);
	free(thread);
}

static void rename_thread(struct thread *thread, const char *comm)
{
	free(thread->comm);
	thread->comm = comm ? xstrdup(comm) : nullptr;
	thread->profile_thread_id = NO_ID;
}

struct thread *task_table_add_thread(struct task_table *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = xmalloc(sizeof(*thread));
	struct thread *replaced = map_get_pointer(&tasks->threads, tid);
	const struct thread *leader = map_get_pointer(&tasks->threads, pid);

	*thread = (struct thread){
		.tid = tid,
		.last_stack = NO_ID,
		.process = map_get_pointer(&tasks->processes, pid) ?: add_process(tasks, pid),
	};
	thread->process->refcount++;
	rename_thread(thread, leader && leader != replaced ? leader->comm : nullptr);
	map_put_pointer(&tasks->threads, tid, thread);
	if (replaced)
		destroy_thread(tasks, replaced);
	return thread;
}

static bool has_anonymous_code(const struct process *process)
{
	vec_foreach(mapping, &process->address_space.mappings)
		if (!mapping->dso)
			return true;
	return false;
}

static void inherit_mappings(struct task_table *tasks, struct process *child,
			     const struct process *parent, uint64_t fork_timestamp_ns)
{
	vec_append(&child->address_space.mappings, parent->address_space.mappings.items,
		   parent->address_space.mappings.count);
	child->is_stale = parent->is_stale;
	if (!has_anonymous_code(parent))
		return;

	struct dso *parent_jit = dso_cache_find_or_create_jit(tasks->dso_cache, parent->pid);
	vec_append(&child->inherited_jit_code, parent->inherited_jit_code.items,
		   MIN(parent->inherited_jit_code.count, MAX_JIT_ANCESTOR_COUNT));
	vec_push(&child->inherited_jit_code,
		 (struct inherited_jit_code){ parent_jit, fork_timestamp_ns });
}

static bool is_process_fork(const struct session_event *event)
{
	return event->pid != event->fork.parent_pid && event->pid == event->tid;
}

static void handle_fork(struct task_table *tasks, const struct session_event *event)
{
	const struct fork_event *fork = &event->fork;

	if (fork->is_synthesized || event->tid == fork->parent_tid) {
		task_table_find_or_create_thread(tasks, event->pid, event->tid);
		return;
	}

	const struct thread *parent =
		task_table_find_or_create_thread(tasks, fork->parent_pid, fork->parent_tid);
	if (is_process_fork(event)) {
		if (map_contains(&tasks->processes, event->pid))
			dso_cache_remove_jit(tasks->dso_cache, event->pid);
		inherit_mappings(tasks, add_process(tasks, event->pid), parent->process,
				 event->timestamp_ns);
	}
	rename_thread(task_table_add_thread(tasks, event->pid, event->tid), parent->comm);
}

/*
 * Clears the mappings of `process`; MMAP records from `timestamp_ns` on rebuild them. The process
 * stays marked stale if `timestamp_ns` is before `lost_until_ns`, since those may be lost too.
 */
static void clear_mappings(struct task_table *tasks, struct process *process, uint64_t timestamp_ns)
{
	process->is_stale = timestamp_ns < tasks->lost_until_ns;
	process->address_space.mappings.count = 0;
	advance_generation(tasks, process);
}

static void handle_comm(struct task_table *tasks, const struct session_event *event)
{
	struct thread *thread = task_table_find_or_create_thread(tasks, event->pid, event->tid);

	rename_thread(thread, event->comm.comm);
	if (!event->comm.is_exec)
		return;
	clear_mappings(tasks, thread->process, event->timestamp_ns);
	thread->process->inherited_jit_code.count = 0;
	thread->process->is_in_exec = true;
	/* If another thread called exec, the leader has exited and that thread now has its tid. */
	thread->exit_timestamp_ns = 0;
}

static void handle_mmap(struct task_table *tasks, const struct session_event *event)
{
	const struct mmap_event *mmap = &event->mmap;
	struct address_space *address_space = &tasks->kernel_address_space;
	struct mapping mapping = {
		.start = mmap->start,
		.end = mmap->start + MIN(mmap->size, UINT64_MAX - mmap->start),
		.image_offset = mmap->start,
	};

	if (!mmap->is_kernel) {
		struct process *process =
			task_table_find_or_create_thread(tasks, event->pid, event->tid)->process;

		address_space = &process->address_space;
		advance_generation(tasks, process);
	}
	if (!mmap->is_executable) {
		address_space_unmap(address_space, mapping.start, mapping.end);
		return;
	}
	mapping.dso =
		dso_cache_find_or_create(tasks->dso_cache, event->pid, mmap, event->timestamp_ns);
	/*
	 * Some kernels report an address as the offset of a mapping without a file, such as [vdso].
	 */
	if (mapping.dso && !mmap->is_kernel)
		mapping.image_offset = mmap->path[0] == '[' ? 0 : mmap->file_offset;
	address_space_map(address_space, mapping);
}

void task_table_remove_exited(struct task_table *tasks, uint64_t now_ns)
{
	AUTO_VEC(VEC(struct thread *)) expired_threads = {};

	map_foreach(entry, &tasks->threads) {
		struct thread *thread = map_entry_get_pointer(entry);

		if (thread->exit_timestamp_ns && thread->exit_timestamp_ns + EXIT_GRACE_NS < now_ns)
			vec_push(&expired_threads, thread);
	}
	vec_foreach(thread, &expired_threads) {
		map_remove(&tasks->threads, (*thread)->tid);
		destroy_thread(tasks, *thread);
	}
	tasks->exit_count = 0;
}

static void handle_exit(struct task_table *tasks, const struct session_event *event)
{
	struct thread *thread = map_get_pointer(&tasks->threads, event->tid);

	if (thread) {
		thread->exit_timestamp_ns = event->timestamp_ns;
		vec_free(&thread->stack_cache.frames);
	}
	/* The threshold grows with the table, so the sweep takes constant time for each exit. */
	tasks->exit_count++;
	if (tasks->exit_count > MIN_EXITS_PER_SWEEP + tasks->threads.count / 8)
		task_table_remove_exited(tasks, event->timestamp_ns);
}

static void handle_mmap_lost(struct task_table *tasks, const struct session_event *event)
{
	uint64_t end_ns = MAX(event->lost_until_ns, event->timestamp_ns);

	tasks->lost_until_ns = MAX(tasks->lost_until_ns, end_ns);
	map_foreach(entry, &tasks->processes) {
		struct process *process = map_entry_get_pointer(entry);

		process->is_stale = true;
	}
}

static void handle_mmap_resync(struct task_table *tasks, const struct session_event *event)
{
	struct process *process =
		task_table_find_or_create_thread(tasks, event->pid, event->tid)->process;

	clear_mappings(tasks, process, event->timestamp_ns);
	process->is_in_exec = false;
}

void task_table_process_event(struct task_table *tasks, const struct session_event *event)
{
	switch (event->type) {
	case SESSION_EVENT_MMAP:
		handle_mmap(tasks, event);
		break;
	case SESSION_EVENT_COMM:
		handle_comm(tasks, event);
		break;
	case SESSION_EVENT_FORK:
		handle_fork(tasks, event);
		break;
	case SESSION_EVENT_EXIT:
		handle_exit(tasks, event);
		break;
	case SESSION_EVENT_MMAP_LOST:
		handle_mmap_lost(tasks, event);
		break;
	case SESSION_EVENT_MMAP_RESYNC:
		handle_mmap_resync(tasks, event);
		break;
	default:
		break;
	}
}

bool task_table_event_changes_mappings(const struct session_event *event)
{
	switch (event->type) {
	case SESSION_EVENT_MMAP:
		return !event->mmap.is_kernel;
	case SESSION_EVENT_COMM:
		return event->comm.is_exec;
	case SESSION_EVENT_FORK:
		return !event->fork.is_synthesized && is_process_fork(event);
	case SESSION_EVENT_MMAP_RESYNC:
		return true;
	default:
		return false;
	}
}

void task_table_free(struct task_table *tasks)
{
	map_foreach(entry, &tasks->threads)
		destroy_thread(tasks, map_entry_get_pointer(entry));
	map_free(&tasks->threads);
	map_free(&tasks->processes);
	address_space_free(&tasks->kernel_address_space);
}
