/* The processes and threads of a recording, as of the last committed event. */
#pragma once

#include "base/map.h"
#include "image/address_space.h"
#include "image/dso_cache.h"
#include "profile/profile.h"
#include "session/off_cpu_state.h"
#include "unwind/unwind.h"

/*
 * JIT code that a fork has copied. Only the perf map of the process that compiled it has symbols.
 */
struct inherited_jit_code {
	struct dso *jit;
	uint64_t fork_timestamp_ns;
};

struct process {
	uint32_t pid;
	/* The number of threads. */
	unsigned refcount;
	struct address_space address_space;
	/* Identifies the content of `address_space`. No two processes ever have the same value. */
	uint64_t generation;
	/* nullptr until a sample has a frame in anonymous memory. */
	struct dso *jit;
	/* The parent's code is the last item. */
	VEC(struct inherited_jit_code) inherited_jit_code;
	/* The process has called exec, and the new program has not started yet. */
	bool is_in_exec;
	/* Some mapping records of the process may have been lost. */
	bool is_stale;
};

struct cached_frame {
	uint64_t pc;
	enum location_kind kind;
	uint32_t node;
	/* The code version of a frame in JIT code, or nullptr. */
	const struct dso *jit_version;
};

/* The previous stack of a thread, root first. The next one usually has the same outer frames. */
struct stack_cache {
	VEC(struct cached_frame) frames;
	/* `frames` can be reused only while these two values stay the same. */
	uint32_t root;
	uint64_t generation;
};

/* A sample whose user frames will arrive in a deferred callchain. */
struct deferred_sample {
	uint64_t sample_index;
	/* The row as it was added, without user frames. */
	struct sample_row row;
	uint32_t kernel_frame_count;
	/* The address of a user-mode sample that may have skid, or 0. */
	uint64_t precise_address;
};

struct thread {
	uint32_t tid;
	/* NO_ID until the thread has a sample under its current name. */
	uint32_t profile_thread_id;
	struct process *process;
	/* nullptr if the name is unknown. */
	char *comm;
	/* 0 until the thread exits. */
	uint64_t exit_timestamp_ns;
	/* The latest attach pass whose events have sampled the thread. */
	uint32_t attach_pass;
	/* The stack of the last on-CPU sample, or NO_ID. */
	uint32_t last_stack;
	/* nullptr until the first wait. */
	struct off_cpu_state *off_cpu;
	struct stack_cache stack_cache;
	/* The cookie of the callchain that `deferred_samples` wait for. */
	uint64_t deferred_cookie;
	VEC(struct deferred_sample) deferred_samples;
};

struct task_table {
	struct dso_cache *dso_cache;
	/* By tid and by pid. */
	struct map threads, processes;
	struct address_space kernel_address_space;
	uint64_t last_generation;
	/*
	 * The end of the last loss of mapping records, or 0. After a loss, unknown pids are stale.
	 */
	uint64_t lost_until_ns;
	/* The exits since the last task_table_remove_exited(). */
	size_t exit_count;
};

void task_table_free(struct task_table *tasks);

/* Adds a thread, and its process if that is unknown. Replaces any thread with the same `tid`. */
struct thread *task_table_add_thread(struct task_table *tasks, uint32_t pid, uint32_t tid);

static inline struct thread *task_table_find_or_create_thread(struct task_table *tasks,
							      uint32_t pid, uint32_t tid)
{
	struct thread *thread = map_get_pointer(&tasks->threads, tid);

	if (likely(thread && thread->process->pid == pid))
		return thread;
	return task_table_add_thread(tasks, pid, tid);
}

/* Removes the threads that exited several seconds before `now_ns`. */
void task_table_remove_exited(struct task_table *tasks, uint64_t now_ns);

/* Applies an event about mappings, thread names, forks or exits, and ignores any other. */
void task_table_process_event(struct task_table *tasks, const struct session_event *event);

/* Returns whether `event` changes or replaces the address space of process `event->pid`. */
bool task_table_event_changes_mappings(const struct session_event *event);
