/* Follows the exec, mmap and exit records of each process. */
#include "capture/detach_monitor.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

constexpr size_t RING_SIZE = 64 * KIB;
/* The kernel's TASK_COMM_LEN. */
constexpr size_t COMM_SIZE = 16;

/* The latest timestamps of a process's records. The rings of different CPUs are not ordered. */
struct monitored_exec {
	uint64_t exec_ns, mmap_ns, exit_ns;
	char comm[COMM_SIZE];
};

struct error *detach_monitor_open(struct detach_monitor *monitor, const struct scope *scope)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.mmap = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};
	size_t ring_size = MAX(RING_SIZE, (size_t)getpagesize());

	*monitor =
		(struct detach_monitor){ .source.events = { .attr = attr, .bpf_program_fd = -1 } };
	monitor->source.rings.attr = event_attr_parse(cursor_create(&attr, sizeof(attr), false));

	struct error *error =
		ring_set_open(&monitor->source.rings, &scope->cpus, ring_size, ring_size / 4);
	if (!error)
		error = event_source_open(&monitor->source, scope);
	if (error)
		detach_monitor_close(monitor);
	return error;
}

void detach_monitor_close(struct detach_monitor *monitor)
{
	event_source_close(&monitor->source);
	map_foreach(entry, &monitor->exec_by_pid)
		free(map_entry_get_pointer(entry));
	map_free(&monitor->exec_by_pid);
	vec_free(&monitor->losses);
	*monitor = (struct detach_monitor){};
}

static void handle_event(void *context, const struct session_event *event)
{
	struct detach_monitor *monitor = context;
	struct monitored_exec *exec = map_get_pointer(&monitor->exec_by_pid, event->pid);

	if (!exec) {
		exec = xcalloc(1, sizeof(*exec));
		map_put_pointer(&monitor->exec_by_pid, event->pid, exec);
	}
	if (event->type == SESSION_EVENT_MMAP) {
		exec->mmap_ns = MAX(exec->mmap_ns, event->timestamp_ns);
	} else if (event->type == SESSION_EVENT_EXIT) {
		exec->exit_ns = MAX(exec->exit_ns, event->timestamp_ns);
	} else if (event->type == SESSION_EVENT_COMM && event->comm.is_exec &&
		   event->timestamp_ns > exec->exec_ns) {
		exec->exec_ns = event->timestamp_ns;
		snprintf(exec->comm, sizeof(exec->comm), "%s", event->comm.comm);
	}
}

void detach_monitor_drain(struct detach_monitor *monitor)
{
	struct batch *batch = xcalloc(1, sizeof(*batch));
	struct decoder *decoder = nullptr;
	uint64_t full_since_ns = ring_set_drain(&monitor->source.rings, batch, DROP_NONE);

	if (full_since_ns)
		vec_push(&monitor->losses,
			 (struct loss_interval){ full_since_ns, clock_get_monotonic_ns() });
	if (batch->entries.count)
		decoder = decoder_create((struct session_event_sink){ handle_event, monitor });
	for (size_t offset = 0; offset < batch->entries.count;) {
		const struct batch_entry *entry = (const void *)(batch->entries.items + offset);

		decoder_process_record(
			decoder, &monitor->source.rings.attr,
			perf_record_from_header(batch_entry_get_payload(entry), false));
		offset += sizeof(*entry) + entry->size;
	}
	if (decoder)
		decoder_destroy(decoder);
	batch_destroy(batch);
}

static bool is_detached(const struct detach_monitor *monitor, const struct monitored_exec *exec)
{
	if (exec->mmap_ns >= exec->exec_ns || exec->exit_ns < exec->exec_ns)
		return false;
	/* A missing mmap record proves nothing if it may have been lost. */
	vec_foreach(loss, &monitor->losses)
		if (loss->start_ns < exec->exit_ns && loss->end_ns > exec->exec_ns)
			return false;
	return true;
}

const char *detach_monitor_find_program(struct detach_monitor *monitor)
{
	detach_monitor_drain(monitor);
	map_foreach(entry, &monitor->exec_by_pid) {
		const struct monitored_exec *exec = map_entry_get_pointer(entry);

		if (is_detached(monitor, exec))
			return exec->comm;
	}
	return nullptr;
}
