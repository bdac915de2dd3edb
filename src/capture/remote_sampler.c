/* Polls threads through /proc/PID/task/TID/syscall and their stack memory. */
#include "capture/remote_sampler.h"

#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/string.h"
#include "bpf/sampler_abi.h"
#include "os/remote_memory.h"

/* A copy extends from the stack pointer to the end of at most this many pages. */
constexpr size_t MAX_COPY_PAGE_COUNT = 32;
constexpr uint64_t MEAN_POLL_INTERVAL_NS = 5 * NS_PER_MS;
constexpr uint64_t MAX_POLL_INTERVAL_NS = 20 * NS_PER_MS;
/* The usual delay from a poll's deadline to its start on an idle CPU is below this. */
constexpr uint64_t MAX_POLL_LATENCY_NS = 300 * NS_PER_US;
/* The pause after a poll is at least its CPU time multiplied by this. */
constexpr uint64_t PAUSE_TO_POLL_RATIO = 4;
/* The session only distinguishes waits with no hit, one hit and several hits. */
constexpr uint32_t MAX_POLLS_PER_WAIT = 2;

struct polled_thread {
	uint32_t pid;
	/* The number of polls since the context switch at `last_switch_ns`. */
	uint32_t poll_count;
	uint64_t last_switch_ns;
};

void remote_sampler_free(struct remote_sampler *sampler)
{
	map_foreach(entry, &sampler->threads)
		free(map_entry_get_pointer(entry));
	map_free(&sampler->threads);
}

uint64_t remote_sampler_draw_interval_ns(void)
{
	double uniform = (arc4random() + 1.0) / (UINT32_MAX + 1.0);

	return fmin(-log(uniform) * MEAN_POLL_INTERVAL_NS, MAX_POLL_INTERVAL_NS);
}

void remote_sampler_observe_event(struct remote_sampler *sampler, const struct session_event *event)
{
	bool is_switch =
		event->type == SESSION_EVENT_SWITCH_IN || event->type == SESSION_EVENT_SWITCH_OUT;

	if (!is_switch || !event->tid || event->tid == NO_ID)
		return;

	struct polled_thread *thread = map_get_pointer(&sampler->threads, event->tid);
	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		map_put_pointer(&sampler->threads, event->tid, thread);
	}
	thread->pid = event->pid;
	thread->poll_count = 0;
	thread->last_switch_ns = MAX(thread->last_switch_ns, event->timestamp_ns);
}

/* Removes the last field from `line` and parses it as hexadecimal. Fails if it is the only one. */
static bool pop_hex_field(char *line, __u64 *ret)
{
	char *separator = strrchr(line, ' ');

	if (!separator)
		return false;
	*ret = strtoull(separator, nullptr, 16);
	*separator = '\0';
	return true;
}

/* Parses the sp and pc at the end of `line`, the content of a blocked thread's syscall file. */
static bool parse_registers(char *line, struct bpf_sample *sample)
{
	return pop_hex_field(line, &sample->registers[PT_REGS_PC_INDEX]) &&
	       pop_hex_field(line, &sample->registers[PT_REGS_SP_INDEX]) &&
	       sample->registers[PT_REGS_SP_INDEX] != 0;
}

/* Copies the stack at the sp of `sample` to `stack`, which has MAX_COPY_PAGE_COUNT pages. */
static bool read_stack(struct bpf_sample *sample, void *stack)
{
	uint64_t sp = sample->registers[PT_REGS_SP_INDEX];
	size_t max_size = MAX_COPY_PAGE_COUNT * SAMPLER_PAGE_SIZE - sp % SAMPLER_PAGE_SIZE;
	size_t stack_size;
	struct error *error = remote_memory_read(sample->tid, sp, stack, max_size, &stack_size);

	if (error) {
		error_free(error);
		return false;
	}
	sample->ip = sample->registers[PT_REGS_PC_INDEX];
	sample->segment_count = 1;
	sample->segments[0] = (struct bpf_stack_segment){ .address = sp, .size = stack_size };
	if (stack_size == max_size)
		sample->flags |= BPF_SAMPLE_TRUNCATED;
	return true;
}

/* The parameters of one poll of all threads. */
struct poll_context {
	/* The part of the poll's latency that exceeds MAX_POLL_LATENCY_NS. */
	uint64_t delay_ns;
	uint16_t event_index;
	struct batch *batch;
	void *stack;
};

/*
 * The session accepts the sample only if the thread was off the CPU for the `period` nanoseconds
 * before its timestamp. They include the delay, because a delayed poll tends to run when the target
 * has just released the CPU, which would favor the waits that follow long computations.
 */
static void poll_thread(const struct poll_context *context, uint32_t tid,
			struct polled_thread *thread)
{
	uint64_t start_ns = clock_get_monotonic_ns() - context->delay_ns;
	struct bpf_sample sample = {
		.flags = BPF_SAMPLE_REMOTE_READ,
		.pid = thread->pid,
		.tid = tid,
		.cpu = NO_ID,
	};
	AUTO_FREE char *line = file_read_text("/proc/%u/task/%u/syscall", thread->pid, tid);
	bool is_runnable = line && string_starts_with(line, "running");

	if (thread->last_switch_ns <= start_ns)
		thread->poll_count++;
	if (!is_runnable &&
	    !(line && parse_registers(line, &sample) && read_stack(&sample, context->stack)))
		return;
	sample.timestamp_ns = clock_get_monotonic_ns();
	sample.period = sample.timestamp_ns - start_ns;

	size_t stack_size = sample.segments[0].size;
	struct bpf_sample *stored_sample =
		batch_add_entry(context->batch, BATCH_ENTRY_BPF_SAMPLE, context->event_index,
				sizeof(sample) + stack_size);
	*stored_sample = sample;
	memcpy(stored_sample + 1, context->stack, stack_size);
}

void remote_sampler_poll(struct remote_sampler *sampler, uint64_t deadline_ns, uint16_t event_index,
			 struct batch *batch)
{
	if (deadline_ns < sampler->min_deadline_ns)
		return;

	uint64_t start_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	AUTO_FREE void *stack = xmalloc(MAX_COPY_PAGE_COUNT * SAMPLER_PAGE_SIZE);
	struct poll_context context = {
		.delay_ns =
			saturating_sub(clock_get_monotonic_ns(), deadline_ns + MAX_POLL_LATENCY_NS),
		.event_index = event_index,
		.batch = batch,
		.stack = stack,
	};
	AUTO_VEC(u32_vec) finished_tids = {};

	map_foreach(entry, &sampler->threads) {
		struct polled_thread *thread = map_entry_get_pointer(entry);

		poll_thread(&context, entry->key, thread);
		if (thread->poll_count >= MAX_POLLS_PER_WAIT)
			vec_push(&finished_tids, entry->key);
	}
	vec_foreach(tid, &finished_tids) {
		free(map_get_pointer(&sampler->threads, *tid));
		map_remove(&sampler->threads, *tid);
	}

	uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
	sampler->min_deadline_ns = clock_get_monotonic_ns() + PAUSE_TO_POLL_RATIO * cpu_ns;
}
