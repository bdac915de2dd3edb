/* Attaches the programs of bpf/off_cpu.bpf.c, and runs its task iterator. */
#include "capture/off_cpu_sampler.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "bpf/object.h"
#include "bpf/off_cpu_abi.h"

/* Each iteration visits every thread of the system, for about a microsecond. */
constexpr uint64_t ITERATION_INTERVAL_NS = 250 * NS_PER_MS;

alignas(uint64_t) static const unsigned char off_cpu_object_bytes[] = {
#embed "off_cpu.bpf.o"
};

struct off_cpu_sampler {
	struct bpf_sampler *bpf_sampler;
	struct bpf_link *fork_link, *exec_link, *resume_link, *switch_link, *iterator_link;
	struct ring_buffer *wakeups;
	struct off_cpu_control control;
	uint16_t event_index;
	uint64_t next_iteration_ns;
	uint64_t reported_lost_count;
	/* The records that were drained outside off_cpu_sampler_drain(). */
	struct batch drained;
};

static struct bpf_program *get_program(const struct off_cpu_sampler *sampler, const char *name)
{
	return bpf_object__find_program_by_name(bpf_sampler_get_object(sampler->bpf_sampler), name);
}

static int get_map_fd(const struct off_cpu_sampler *sampler, const char *name)
{
	return bpf_object__find_map_fd_by_name(bpf_sampler_get_object(sampler->bpf_sampler), name);
}

static struct error *attach_program(const struct off_cpu_sampler *sampler, const char *name,
				    struct bpf_link **ret)
{
	*ret = bpf_program__attach(get_program(sampler, name));
	return *ret ? nullptr : error_from_errno(errno, "cannot attach the BPF program %s", name);
}

/* GCC adds a suffix to the name of the function when it changes its parameters. */
static struct error *attach_resume_kprobe(struct off_cpu_sampler *sampler)
{
	const struct bpf_program *program = get_program(sampler, "resume_kprobe");

	sampler->resume_link =
		bpf_program__attach_kprobe(program, false, "finish_task_switch.isra.0")
			?: bpf_program__attach_kprobe(program, false, "finish_task_switch");
	if (!sampler->resume_link)
		return error_from_errno(errno, "cannot attach a kprobe to finish_task_switch");
	return nullptr;
}

static int discard_wakeup(void *, void *, size_t)
{
	return 0;
}

static struct error *open_resources(struct off_cpu_sampler *sampler,
				    struct bpf_sampler_options options)
{
	int cpu_count = libbpf_num_possible_cpus();
	bool has_tracepoint = libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) > 0;

	if (cpu_count < 0)
		return error_from_errno(-cpu_count, "cannot count the possible CPUs");
	sampler->control.iterator_ring_index = cpu_count;
	options.ring_count = cpu_count + 1;
	options.object_bytes = off_cpu_object_bytes;
	options.object_size = sizeof(off_cpu_object_bytes);
	options.skipped_program_name = has_tracepoint ? "resume_kprobe" : "resume_tracepoint";
	TRY(bpf_sampler_load(&options, &sampler->bpf_sampler));

	sampler->wakeups =
		ring_buffer__new(get_map_fd(sampler, "wakeups"), discard_wakeup, nullptr, nullptr);
	if (!sampler->wakeups)
		return error_from_errno(errno, "cannot mmap the BPF map wakeups");
	TRY(attach_program(sampler, "prepare_child", &sampler->fork_link));
	TRY(attach_program(sampler, "prepare_program", &sampler->exec_link));
	TRY(has_tracepoint ? attach_program(sampler, "resume_tracepoint", &sampler->resume_link)
			   : attach_resume_kprobe(sampler));
	TRY(attach_program(sampler, "account_switch", &sampler->switch_link));
	return attach_program(sampler, "submit_pending_wait", &sampler->iterator_link);
}

struct error *off_cpu_sampler_create(const struct off_cpu_sampler_options *options,
				     struct off_cpu_sampler **ret)
{
	struct off_cpu_sampler *sampler = xcalloc(1, sizeof(*sampler));

	sampler->event_index = options->event_index;
	sampler->control.period_ns = options->period_ns;
	for (int cpu = 0; cpu < (int)OFF_CPU_MAX_CPU_COUNT; cpu++)
		if (!options->cpus->count || int_vec_contains(options->cpus, cpu))
			sampler->control.cpu_bitmap[cpu / 64] |= BIT(cpu % 64);

	struct error *error = open_resources(sampler, options->bpf);
	if (error)
		off_cpu_sampler_destroy(sampler);
	else
		*ret = sampler;
	return error;
}

void off_cpu_sampler_destroy(struct off_cpu_sampler *sampler)
{
	if (!sampler)
		return;
	bpf_link__destroy(sampler->iterator_link);
	bpf_link__destroy(sampler->switch_link);
	bpf_link__destroy(sampler->resume_link);
	bpf_link__destroy(sampler->exec_link);
	bpf_link__destroy(sampler->fork_link);
	ring_buffer__free(sampler->wakeups);
	bpf_sampler_destroy(sampler->bpf_sampler);
	vec_free(&sampler->drained.entries);
	free(sampler);
}

struct stack_size_hint *off_cpu_sampler_get_hints(const struct off_cpu_sampler *sampler)
{
	return bpf_sampler_get_hints(sampler->bpf_sampler);
}

int off_cpu_sampler_get_poll_fd(const struct off_cpu_sampler *sampler)
{
	return ring_buffer__epoll_fd(sampler->wakeups);
}

/* Runs the task iterator. After a failure, the next run or the end of a wait has its samples. */
static void iterate_tasks(struct off_cpu_sampler *sampler, struct batch *batch)
{
	AUTO_CLOSE int iterator_fd = bpf_iter_create(bpf_link__fd(sampler->iterator_link));

	for (bool is_done = iterator_fd < 0; !is_done;) {
		char drain_request;
		ssize_t size = read(iterator_fd, &drain_request, sizeof(drain_request));

		is_done = !size || (size < 0 && errno != EAGAIN);
		bpf_sampler_drain(sampler->bpf_sampler, sampler->event_index, batch, DROP_NONE);
	}
	sampler->next_iteration_ns = clock_get_monotonic_ns() + ITERATION_INTERVAL_NS;
}

static void set_enabled_since(struct off_cpu_sampler *sampler, uint64_t enabled_since_ns)
{
	uint32_t index = 0;

	sampler->control.enabled_since_ns = enabled_since_ns;
	/* Updating an existing element of an array map cannot fail. */
	bpf_map_update_elem(get_map_fd(sampler, "controls"), &index, &sampler->control, BPF_ANY);
}

void off_cpu_sampler_set_enabled(struct off_cpu_sampler *sampler, bool is_enabled)
{
	if (is_enabled == (sampler->control.enabled_since_ns != 0))
		return;
	if (is_enabled)
		set_enabled_since(sampler, clock_get_monotonic_ns());
	iterate_tasks(sampler, &sampler->drained);
	if (!is_enabled)
		set_enabled_since(sampler, 0);
}

void off_cpu_sampler_drain(struct off_cpu_sampler *sampler, struct batch *batch,
			   enum drop_policy drop_policy)
{
	/* Under backpressure, the samples of waits in progress stay in the kernel. */
	bool is_iteration_due =
		drop_policy == DROP_NONE &&
		(batch->ends_interval || clock_get_monotonic_ns() >= sampler->next_iteration_ns);

	vec_append(&batch->entries, sampler->drained.entries.items, sampler->drained.entries.count);
	vec_free(&sampler->drained.entries);
	ring_buffer__consume(sampler->wakeups);
	if (sampler->control.enabled_since_ns && is_iteration_due)
		iterate_tasks(sampler, batch);
	bpf_sampler_drain(sampler->bpf_sampler, sampler->event_index, batch, drop_policy);

	uint64_t lost_count = bpf_sampler_get_lost_count(sampler->bpf_sampler);
	batch->stats[RECORDING_STAT_LOST_RING_FULL] += lost_count - sampler->reported_lost_count;
	sampler->reported_lost_count = lost_count;
}
