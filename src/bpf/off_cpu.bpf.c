/*
 * Samples the waits of the target's threads: one sample for each period of a thread's blocked time,
 * and of its runnable time. A context switch only reads the clock and updates a countdown.
 *
 * A thread's stacks do not change during a wait, so they are copied only once the wait is known to
 * contain a sample: when the thread resumes, or when the task iterator finds it still waiting. One
 * record has consecutive samples of one wait. Its `timestamp_ns` is that of the first sample, and
 * its `period` is their number.
 */
#include "bpf/off_cpu_abi.h"
#include "bpf/stack_copy.bpf.h"

constexpr __u32 PF_EXITING = 0x4;
constexpr __u32 TASK_RUNNING = 0;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_info {
	__u32 cpu;
};

/* libbpf ignores the suffix of this name when it relocates the members. */
struct task_struct___scheduler {
	// NOLINTNEXTLINE(bugprone-reserved-identifier): the kernel's name
	unsigned __state;
	int on_cpu;
	struct thread_info thread_info;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): the kernel's name
struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

struct switch_arguments {
	__u64 is_preemption;
	struct task_struct *previous, *next;
};

struct fork_arguments {
	struct task_struct *parent, *child;
};

struct thread_state {
	/*
	 * The timestamp of the first sample of the current wait that is in no record, or 0 while
	 * the thread runs. The program that advances it atomically owns the samples in between.
	 */
	__u64 next_sample_ns;
	/* The start of the current wait. */
	__u64 start_ns;
	/* If this equals `next_sample_ns`, the previous record has the stack of the wait. */
	__u64 continuation_ns;
	/* The blocked and the runnable time that remain until the next sample of each. */
	__u64 blocked_countdown_ns, runnable_countdown_ns;
	bool is_preempted;
};

/* The part of a record that is known before the user stack is copied. */
struct sampled_wait {
	__u64 first_sample_ns;
	__u64 sample_count;
	__u32 flags;
	/* The tid in the initial pid namespace. */
	int task_id;
	__u64 kernel_frame_count;
	__u64 kernel_frames[SAMPLER_MAX_KERNEL_FRAME_COUNT];
};

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): libbpf requires this form
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct off_cpu_control);
	__uint(max_entries, 1);
} controls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} thread_states SEC(".maps");

/* Passes the wait of the thread that a CPU switches to from account_switch() to submit_resumed().
 */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, struct sampled_wait);
	__uint(max_entries, 1);
} resumed_waits SEC(".maps");

/* The records have no content. Each one wakes sonde. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, SAMPLER_PAGE_SIZE);
} wakeups SEC(".maps");

/* The scratch space of the task iterator, which is too large for the BPF stack. */
static struct sampled_wait pending_wait;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

static __always_inline void *get_only_value(void *map)
{
	__u32 index = 0;

	return bpf_map_lookup_elem(map, &index);
}

static __always_inline bool is_runnable(struct task_struct *task)
{
	return BPF_CORE_READ((struct task_struct___scheduler *)task, __state) == TASK_RUNNING;
}

/* The size of the member depends on the kernel version. */
static __always_inline bool is_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED((struct task_struct___scheduler *)task, on_cpu);
}

static __always_inline __u32 get_last_cpu(struct task_struct *task)
{
	return BPF_CORE_READ((struct task_struct___scheduler *)task, thread_info.cpu);
}

/* Thread 0 is an idle CPU, and the last switch of an exiting thread starts no wait. */
static __always_inline bool can_wait(struct task_struct *task)
{
	return task->pid && !(task->flags & PF_EXITING) && is_target_task(&config.filter, task);
}

static __always_inline bool is_cpu_selected(const struct off_cpu_control *control, __u32 cpu)
{
	return control->cpu_bitmap[cpu / 64 % (OFF_CPU_MAX_CPU_COUNT / 64)] >> cpu % 64 & 1;
}

static __always_inline __u64 *get_countdown_ns(struct thread_state *thread)
{
	return thread->is_preempted ? &thread->runnable_countdown_ns
				    : &thread->blocked_countdown_ns;
}

static __always_inline void start_wait(const struct off_cpu_control *control,
				       struct task_struct *task, bool is_preempted, __u64 now_ns)
{
	struct thread_state *thread = bpf_task_storage_get(&thread_states, task, nullptr, 0);

	if (!thread)
		return;
	if (!thread->start_ns) {
		/* With a random phase, a thread that waits for less than a period gets its share.
		 */
		__u64 random = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();

		thread->blocked_countdown_ns = random % control->period_ns;
		thread->runnable_countdown_ns = random % control->period_ns;
	}
	thread->start_ns = now_ns;
	thread->is_preempted = is_preempted;
	store_release(&thread->next_sample_ns, now_ns + *get_countdown_ns(thread));
}

static __always_inline __u64 count_samples(const struct off_cpu_control *control,
					   __u64 first_sample_ns, __u64 end_ns)
{
	return end_ns > first_sample_ns ? (end_ns - first_sample_ns - 1) / control->period_ns + 1
					: 0;
}

/* Fills `wait` for `task`, which is off the CPU. */
static __always_inline void describe_wait(struct sampled_wait *wait, struct task_struct *task,
					  const struct thread_state *thread, __u64 first_sample_ns,
					  __u64 sample_count)
{
	wait->first_sample_ns = first_sample_ns;
	wait->sample_count = sample_count;
	wait->flags = BPF_SAMPLE_WAIT | (thread->is_preempted ? BPF_SAMPLE_PREEMPTED : 0);
	wait->kernel_frame_count = 0;
	if (thread->continuation_ns == first_sample_ns) {
		wait->flags |= BPF_SAMPLE_WAIT_CONTINUED;
		return;
	}

	long size = bpf_get_task_stack(task, wait->kernel_frames, sizeof(wait->kernel_frames), 0);
	if (size <= 0)
		return;
	wait->flags |= BPF_SAMPLE_IN_KERNEL;
	wait->kernel_frame_count = (__u64)size / sizeof(__u64);
}

/* Completes the sample that begin_sample() has started. */
static __always_inline void write_wait(struct sample_state *state, const struct sampled_wait *wait,
				       struct task_struct *task)
{
	struct bpf_sample *sample = state->sample;
	__u64 frame_count = wait->kernel_frame_count;

	sample->timestamp_ns = wait->first_sample_ns;
	sample->period = wait->sample_count;
	sample->flags = wait->flags;
	if (wait->flags & BPF_SAMPLE_WAIT_CONTINUED || frame_count > SAMPLER_MAX_KERNEL_FRAME_COUNT)
		return;
	bpf_probe_read_kernel(sample + 1, frame_count * sizeof(__u64), wait->kernel_frames);
	sample->kernel_frame_count = frame_count;
	sample->size += frame_count * sizeof(__u64);
	copy_user_state(state, task);
	sample->ip = frame_count ? wait->kernel_frames[0] : sample->registers[PT_REGS_PC_INDEX];
}

/* Ends the wait of `task`, and leaves its samples, if any, to submit_resumed(). */
static __always_inline void end_wait(const struct off_cpu_control *control,
				     struct task_struct *task, __u64 now_ns)
{
	struct thread_state *thread = bpf_task_storage_get(&thread_states, task, nullptr, 0);

	if (!thread)
		return;

	__u64 first_sample_ns = __sync_lock_test_and_set(&thread->next_sample_ns, 0);
	if (!first_sample_ns || thread->start_ns < control->enabled_since_ns)
		return;

	__u64 sample_count = count_samples(control, first_sample_ns, now_ns);
	*get_countdown_ns(thread) = first_sample_ns + sample_count * control->period_ns - now_ns;
	if (!sample_count)
		return;

	struct sampled_wait *wait = get_only_value(&resumed_waits);
	struct bpf_sample_ring *ring = get_cpu_ring();
	if (!wait || !ring)
		return;
	/* The count is not 0 only if the kernel skipped submit_resumed(). */
	ring->lost_count += wait->sample_count;
	describe_wait(wait, task, thread, first_sample_ns, sample_count);
	wait->task_id = task->pid;
}

/*
 * A context switch must not allocate the state. It holds the lock of the run queue, and before
 * Linux 6.4 the allocation can wake kswapd, which takes that lock.
 */
static __always_inline struct thread_state *create_thread_state(struct task_struct *task)
{
	return bpf_task_storage_get(&thread_states, task, nullptr, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

int prepare_child(struct fork_arguments *arguments);

SEC("tp_btf/sched_process_fork") int prepare_child(struct fork_arguments *arguments)
{
	if (is_target_task(&config.filter, arguments->parent) ||
	    is_target_task(&config.filter, arguments->child))
		create_thread_state(arguments->child);
	return 0;
}

int prepare_program(void *context);

/* A command becomes the target at this tracepoint, possibly after this program has run. */
SEC("tp_btf/sched_process_exec") int prepare_program([[maybe_unused]] void *context)
{
	create_thread_state(bpf_get_current_task_btf());
	return 0;
}

int account_switch(struct switch_arguments *arguments);

/* Runs in the context of the previous thread, so it cannot read the memory of the next one. */
SEC("tp_btf/sched_switch") int account_switch(struct switch_arguments *arguments)
{
	const struct off_cpu_control *control = get_only_value(&controls);
	struct task_struct *previous = arguments->previous;

	if (!control || !control->enabled_since_ns)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();
	if (can_wait(previous) && is_cpu_selected(control, bpf_get_smp_processor_id()))
		start_wait(control, previous,
			   (__u8)arguments->is_preemption || is_runnable(previous), now_ns);
	end_wait(control, arguments->next, now_ns);
	return 0;
}

/* Runs in the context of a thread directly after the switch to it, with preemption disabled. */
static __always_inline void submit_resumed(void)
{
	struct sampled_wait *wait = get_only_value(&resumed_waits);

	if (!wait || !wait->sample_count)
		return;

	struct task_struct *task = bpf_get_current_task_btf();
	struct bpf_sample_ring *ring = get_cpu_ring();
	struct sample_state state;

	if (!ring)
		return;
	if (wait->task_id == task->pid && begin_sample(&state, ring, task)) {
		__u64 wakeup = 0;

		write_wait(&state, wait, task);
		if (commit_sample(&state, ring))
			bpf_ringbuf_output(&wakeups, &wakeup, sizeof(wakeup), 0);
	} else {
		ring->lost_count += wait->sample_count;
	}
	wait->sample_count = 0;
}

int resume_tracepoint(void *context);
int resume_kprobe(void *context);

/* This tracepoint requires Linux 6.16. */
SEC("tp_btf/sched_exit_tp") int resume_tracepoint([[maybe_unused]] void *context)
{
	submit_resumed();
	return 0;
}

/* For older kernels. User space attaches this program to finish_task_switch(). */
SEC("kprobe") int resume_kprobe([[maybe_unused]] void *context)
{
	submit_resumed();
	return 0;
}

/* Submits the samples of the current wait of `task`. Returns whether the ring needs a drain. */
static __always_inline bool submit_pending(const struct off_cpu_control *control,
					   struct task_struct *task, struct thread_state *thread,
					   __u64 first_sample_ns)
{
	__u32 ring_index = control->iterator_ring_index;
	struct bpf_sample_ring *ring = bpf_map_lookup_elem(&rings, &ring_index);
	__u64 sample_count = count_samples(control, first_sample_ns, bpf_ktime_get_ns());
	__u64 next_sample_ns = first_sample_ns + sample_count * control->period_ns;
	struct sample_state state;

	if (!ring || !sample_count || !begin_sample(&state, ring, task))
		return false;
	state.remote_task = task;
	state.is_rate_limited = false;
	describe_wait(&pending_wait, task, thread, first_sample_ns, sample_count);
	write_wait(&state, &pending_wait, task);
	/* If the thread has resumed meanwhile, the copy is invalid and end_wait() has the samples.
	 */
	if (__sync_val_compare_and_swap(&thread->next_sample_ns, first_sample_ns, next_sample_ns) !=
	    first_sample_ns)
		return false;
	if (!(state.sample->flags & BPF_SAMPLE_STACK_DROPPED))
		thread->continuation_ns = next_sample_ns;
	return commit_sample(&state, ring);
}

int submit_pending_wait(struct bpf_iter__task *context);

/*
 * Submits the samples of a wait in progress, or starts the wait of a thread that was already off
 * the CPU when the recording was enabled. Each byte of output asks sonde to drain the ring.
 */
SEC("iter.s/task") int submit_pending_wait(struct bpf_iter__task *context)
{
	const struct off_cpu_control *control = get_only_value(&controls);
	struct task_struct *task = context->task;

	if (!control || !task || !can_wait(task))
		return 0;

	struct thread_state *thread = create_thread_state(task);
	if (!thread || is_on_cpu(task))
		return 0;

	__u64 first_sample_ns = *(volatile __u64 *)&thread->next_sample_ns;
	if (first_sample_ns && thread->start_ns >= control->enabled_since_ns) {
		char drain_request = 0;

		if (submit_pending(control, task, thread, first_sample_ns))
			bpf_seq_write(context->meta->seq, &drain_request, sizeof(drain_request));
	} else if (is_cpu_selected(control, get_last_cpu(task))) {
		start_wait(control, task, is_runnable(task), bpf_ktime_get_ns());
	}
	return 0;
}
