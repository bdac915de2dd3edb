/*
 * Copies the live part of a task's user stack, from the stack pointer to the top, to a
 * ring buffer. It does not unwind, which keeps the interruption of the target short.
 */
#pragma once

#include "bpf/sampler_abi.h"
#include "bpf/target_filter.bpf.h"

/* The flags of struct task_struct that mark a task without a user mode. */
constexpr __u32 PF_KTHREAD = 0x200000;
constexpr __u32 PF_USER_WORKER = 0x4000;
constexpr __u32 PF_IO_WORKER = 0x10;
/* The kernel maps nothing else within this distance below the top of the main thread's stack. */
constexpr __u64 MAIN_STACK_GAP_SIZE = 128 << 20;
/* A failed read of a page costs several microseconds, so the copy ends after this many. */
constexpr __u64 MAX_UNREADABLE_PAGE_COUNT = 64;
constexpr __u64 MAX_UNREADABLE_PAGE_COUNT_WITH_GUESSED_TOP = 8;
constexpr __u32 SIGNAL_FRAME_SEARCH_WORD_COUNT = 2048;
/* Large copies are rate-limited, so that copying takes at most about a fifth of a CPU. */
constexpr __u32 LARGE_COPY_SIZE = 64 << 10;
constexpr __u32 LARGE_COPY_BYTES_PER_NS = 2;
/* The ring size divided by this is reserved for samples whose stack was dropped. */
constexpr __u32 RING_RESERVE_DIVISOR = 8;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): libbpf requires this form
/* User space sets value_size and max_entries before loading. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 8);
	__uint(max_entries, 1);
} rings SEC(".maps"), hints SEC(".maps");
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

const volatile struct bpf_sampler_config config;

/*
 * The state of one run. Counters that change in a loop are stored in the sample instead, because
 * the verifier does not track values in map memory.
 */
struct sample_state {
	struct bpf_sample *sample;
	__u64 ring_free_bytes;
	__u64 timestamp_ns;
	bool is_rate_limited;
	/* The address range of `segment`, which is being copied. */
	__u64 start_address, end_address;
	struct bpf_stack_segment *segment;
	__u64 max_unreadable_page_count;
	/* The task to read, or nullptr for the current one. Only a sleepable program may set it. */
	struct task_struct *remote_task;
};

/* Returns 0 on success. `remote_task` is that of struct sample_state. */
static __always_inline long read_user_memory(struct task_struct *remote_task, void *destination,
					     __u64 size, __u64 address)
{
	if (remote_task)
		return bpf_copy_from_user_task(destination, size, (void *)address, remote_task, 0);
	return bpf_probe_read_user(destination, size, (void *)address);
}

/* Copies one page, because bpf_probe_read_user() fails entirely if any page is not resident. */
static long copy_page(__u32 page_index, struct sample_state *state)
{
	struct bpf_sample *sample = state->sample;
	__u64 address = state->start_address + state->segment->size;
	__u64 sample_offset = sample->size;
	__u64 size = SAMPLER_PAGE_SIZE - address % SAMPLER_PAGE_SIZE;

	if (size > state->end_address - address)
		size = state->end_address - address;
	/* The verifier must see the bounds checks on the registers that the call uses. */
	barrier_var(size);
	barrier_var(sample_offset);
	if (!size || size > SAMPLER_PAGE_SIZE ||
	    sample_offset > SAMPLER_MAX_SAMPLE_SIZE - SAMPLER_PAGE_SIZE ||
	    page_index >= SAMPLER_MAX_PAGE_COUNT)
		return LOOP_BREAK;
	if (read_user_memory(state->remote_task, (__u8 *)sample + sample_offset, size, address)) {
		if (++sample->unreadable_page_count > state->max_unreadable_page_count)
			return LOOP_BREAK;
		state->segment->unreadable_page_bitmap[page_index / 64] |= 1ULL << page_index % 64;
	}
	state->segment->size += size;
	sample->size += size;
	return LOOP_CONTINUE;
}

static __always_inline bool exceeds_copy_limits(const struct sample_state *state)
{
	__u64 required_bytes = state->sample->size + state->end_address - state->start_address +
			       config.ring_size / RING_RESERVE_DIVISOR;

	return required_bytes > state->ring_free_bytes ||
	       (state->is_rate_limited &&
		state->end_address - state->start_address > LARGE_COPY_SIZE);
}

/*
 * Copies the stack from `sp` to `top`. Under overload the stack is dropped but the sample is kept,
 * because dropping samples would bias the profile against deep stacks.
 */
static __always_inline void copy_segment(struct sample_state *state, int segment_index, __u64 sp,
					 __u64 top)
{
	struct bpf_sample *sample = state->sample;

	state->segment = &sample->segments[segment_index];
	state->start_address = (sp & ~7ULL) - config.red_zone_size;
	state->end_address = (top + 7) & ~7ULL;
	if (state->end_address - state->start_address > SAMPLER_MAX_STACK_SIZE) {
		state->end_address = state->start_address + SAMPLER_MAX_STACK_SIZE;
		sample->flags |= BPF_SAMPLE_TRUNCATED;
	}
	if (exceeds_copy_limits(state)) {
		state->end_address = state->start_address;
		sample->flags |= BPF_SAMPLE_TRUNCATED | BPF_SAMPLE_STACK_DROPPED;
	}
	*state->segment = (struct bpf_stack_segment){ .address = state->start_address };
	sample->segment_count = segment_index + 1;
	bpf_loop(SAMPLER_MAX_PAGE_COUNT, copy_page, state, 0);
}

/* Returns the address at which the copy of the stack that contains `sp` ends. */
static __always_inline __u64 find_stack_top(struct sample_state *state, struct task_struct *task,
					    __u64 sp)
{
	struct bpf_sample *sample = state->sample;
	__u64 main_stack_top = task->mm->start_stack;
	__u64 thread_pointer = READ_THREAD_POINTER(task);

	if (main_stack_top - sp < MAIN_STACK_GAP_SIZE)
		return main_stack_top;

	__u32 hint_index = sample->exec_id % SAMPLER_HINT_COUNT;
	struct stack_size_hint hint = {};
	struct stack_size_hint *stored_hint = bpf_map_lookup_elem(&hints, &hint_index);

	if (stored_hint && hint_index < SAMPLER_HINT_COUNT &&
	    stored_hint->exec_id == sample->exec_id)
		hint = *stored_hint;
	/* libc places the thread-local storage of a secondary thread directly above its stack. */
	if (thread_pointer - hint.tls_size - sp < SAMPLER_MAX_STACK_SIZE &&
	    task->pid != task->tgid) {
		sample->flags |= BPF_SAMPLE_TOP_FROM_THREAD_POINTER;
		return thread_pointer - hint.tls_size;
	}
	sample->flags |= BPF_SAMPLE_TOP_GUESSED | BPF_SAMPLE_TRUNCATED;
	state->max_unreadable_page_count = MAX_UNREADABLE_PAGE_COUNT_WITH_GUESSED_TOP;
	return sp + (hint.copy_size ?: SAMPLER_DEFAULT_COPY_SIZE);
}

struct signal_frame_search {
	/* The bounds of the alternate signal stack. `top` is rounded down to a word. */
	__u64 base, top;
	struct task_struct *remote_task;
	__u64 *ret_interrupted_sp;
};

/* Mirrors stack_t, the type of uc_stack. */
struct signal_stack {
	__u64 base, flags, size;
};

/*
 * Tests for a ucontext's uc_stack at `word_index` words below the top. The outermost signal frame
 * is near the top of the alternate stack, and its uc_stack describes that same stack.
 */
static long match_signal_frame(__u32 word_index, struct signal_frame_search *search)
{
	struct signal_stack candidate;
	__u64 address =
		search->top - sizeof(__u64) * (word_index + sizeof(candidate) / sizeof(__u64));

	if (read_user_memory(search->remote_task, &candidate, sizeof(candidate), address) ||
	    candidate.base != search->base ||
	    candidate.base + candidate.size - search->top >= sizeof(__u64))
		return LOOP_CONTINUE;
	read_user_memory(search->remote_task, search->ret_interrupted_sp, sizeof(__u64),
			 address + UCONTEXT_STACK_TO_SP_OFFSET);
	return LOOP_BREAK;
}

/* Copies the current stack and, if that is the alternate signal stack, the interrupted one too. */
static __always_inline void copy_stacks(struct sample_state *state, struct task_struct *task)
{
	__u64 sp = state->sample->registers[PT_REGS_SP_INDEX];
	__u64 signal_stack_base = task->sas_ss_sp;
	__u64 signal_stack_size = task->sas_ss_size;

	if (sp - signal_stack_base >= signal_stack_size) {
		copy_segment(state, 0, sp, find_stack_top(state, task, sp));
		return;
	}
	copy_segment(state, 0, sp, signal_stack_base + signal_stack_size);

	struct signal_frame_search search = {
		.base = signal_stack_base,
		.top = (signal_stack_base + signal_stack_size) & ~7ULL,
		.remote_task = state->remote_task,
		.ret_interrupted_sp = &state->sample->segments[1].address,
	};

	*search.ret_interrupted_sp = 0;
	bpf_loop(SIGNAL_FRAME_SEARCH_WORD_COUNT, match_signal_frame, &search, 0);

	__u64 interrupted_sp = state->sample->segments[1].address;
	if (interrupted_sp)
		copy_segment(state, 1, interrupted_sp, find_stack_top(state, task, interrupted_sp));
}

/* An exec sets start_code last, just before the user registers match the new address space. */
static __always_inline bool has_user_mode(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_USER_WORKER | PF_IO_WORKER)) && task->mm &&
	       task->mm->start_code;
}

/*
 * Starts a sample of `task` without frames at the head of `ring`. Returns false if even a sample
 * without a user stack does not fit.
 */
static __always_inline bool begin_sample(struct sample_state *state, struct bpf_sample_ring *ring,
					 struct task_struct *task)
{
	__u64 head = ring->head;
	struct bpf_sample *sample =
		(struct bpf_sample *)(ring->data + (head & (config.ring_size - 1)));

	*state = (struct sample_state){
		.sample = sample,
		.ring_free_bytes = config.ring_size - (head - *(volatile __u64 *)&ring->tail),
		.timestamp_ns = bpf_ktime_get_ns(),
		.max_unreadable_page_count = MAX_UNREADABLE_PAGE_COUNT,
	};
	state->is_rate_limited = state->timestamp_ns < ring->next_large_copy_ns;
	if (state->ring_free_bytes <
	    sizeof(*sample) + SAMPLER_MAX_KERNEL_FRAME_COUNT * sizeof(__u64))
		return false;

	struct task_ids ids = read_task_ids(&config.filter, task);
	sample->size = sizeof(*sample);
	sample->unreadable_page_count = 0;
	sample->kernel_frame_count = 0;
	sample->segment_count = 0;
	sample->flags = 0;
	sample->timestamp_ns = state->timestamp_ns;
	sample->ip = 0;
	sample->event_id = 0;
	sample->pid = ids.pid;
	sample->tid = ids.tid;
	sample->cpu = bpf_get_smp_processor_id();
	return true;
}

/* Adds the user registers and stacks of `task`, if it has any, after the kernel frames. */
static __always_inline void copy_user_state(struct sample_state *state, struct task_struct *task)
{
	struct bpf_sample *sample = state->sample;

	if (!has_user_mode(task))
		return;
	bpf_probe_read_kernel(sample->registers, sizeof(sample->registers),
			      (void *)bpf_task_pt_regs(task));
	sample->exec_id = task->tgid ^ task->mm->start_stack >> 3 ^ task->mm->start_code;
	copy_stacks(state, task);
}

/*
 * Publishes the sample. Returns whether to wake sonde: the ring's fill level has crossed a multiple
 * of a quarter.
 */
static __always_inline bool commit_sample(const struct sample_state *state,
					  struct bpf_sample_ring *ring)
{
	__u64 size = state->sample->size;
	__u64 used_bytes = config.ring_size - state->ring_free_bytes;
	__u64 wakeup_bytes = config.ring_size / 4;

	if (size > LARGE_COPY_SIZE)
		ring->next_large_copy_ns = state->timestamp_ns + size / LARGE_COPY_BYTES_PER_NS;
	/* Pairs with the acquire load of `head` in bpf_sampler_drain(). */
	store_release(&ring->head, ring->head + size);
	return used_bytes / wakeup_bytes != (used_bytes + size) / wakeup_bytes;
}

/* Returns the ring of the current CPU, or nullptr if it has none. */
static __always_inline struct bpf_sample_ring *get_cpu_ring(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&rings, &cpu);
}

/* What caused a sample. */
struct sample_origin {
	__u64 ip, period, event_id;
	bool is_in_kernel;
};

/*
 * Writes a sample of the current task to the ring of the current CPU. `context` is the program's
 * argument. Returns the result of commit_sample().
 */
static __always_inline bool submit_sample(void *context, struct sample_origin origin)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct bpf_sample_ring *ring = get_cpu_ring();
	struct sample_state state;

	if (!ring)
		return false;
	if (!begin_sample(&state, ring, task)) {
		ring->lost_count++;
		return false;
	}

	struct bpf_sample *sample = state.sample;
	sample->ip = origin.ip;
	sample->period = origin.period;
	sample->event_id = origin.event_id;
	if (origin.is_in_kernel || !has_user_mode(task)) {
		long callchain_size = bpf_get_stack(
			context, sample + 1, SAMPLER_MAX_KERNEL_FRAME_COUNT * sizeof(__u64), 0);

		sample->flags = BPF_SAMPLE_IN_KERNEL;
		sample->kernel_frame_count =
			callchain_size > 0 ? (__u64)callchain_size / sizeof(__u64) : 0;
		sample->size += sample->kernel_frame_count * sizeof(__u64);
	}
	copy_user_state(&state, task);
	return commit_sample(&state, ring);
}
