/*
 * Keeps the target table current across fork and exec, and applies it to the samples and side-band
 * records of per-CPU events, so that user space receives nothing about other processes.
 */
#include "bpf/target_filter.bpf.h"

#include <linux/errno.h>

/* The type of a fork record, from <linux/perf_event.h>. */
constexpr __u32 RECORD_FORK = 7;
constexpr __u32 WORD_SIZE = sizeof(__u64);
constexpr __u32 MAX_RING_WORD_COUNT = SIDE_BAND_MAX_RING_SIZE / WORD_SIZE;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): libbpf requires this form
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct side_band_transfer));
	__uint(max_entries, 1);
} transfers SEC(".maps");
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

const volatile struct target_filter_config config;

int inherit_target_flags(struct bpf_raw_tracepoint_args *context);
int update_flags_at_exec(struct bpf_raw_tracepoint_args *context);
int filter_sample(void *context);
int copy_target_records(void *context);

/*
 * Runs in the parent before a new task first runs. It overwrites the flags of every new id, so a
 * reused id never keeps those of its previous task, and an exit needs no program.
 */
SEC("raw_tp/task_newtask") int inherit_target_flags(struct bpf_raw_tracepoint_args *context)
{
	struct task_ids child_ids = read_task_ids(&config, (struct task_struct *)context->args[0]);
	__u8 inherited_flags = 0;

	if (config.mode == TARGET_FILTER_PROCESSES)
		inherited_flags =
			get_target_flags(read_task_ids(&config, bpf_get_current_task_btf()).pid);

	__u8 *flags = find_target_flags(child_ids.tid);
	if (flags)
		*flags = inherited_flags;
	return 0;
}

SEC("raw_tp/sched_process_exec") int update_flags_at_exec(struct bpf_raw_tracepoint_args *context)
{
	__u8 *flags = find_target_flags(read_task_ids(&config, bpf_get_current_task_btf()).pid);
	/* If another thread called exec, the main thread has exited and that thread has its tid. */
	bool has_replaced_main_thread =
		(__u32)context->args[1] != (__u32)bpf_get_current_pid_tgid();

	if (!flags)
		return 0;
	if (*flags & TARGET_AWAITS_EXEC)
		*flags = TARGET_TRACKED | TARGET_SAMPLED;
	if (config.mode == TARGET_FILTER_THREADS && has_replaced_main_thread)
		*flags = 0;
	return 0;
}

/* For samples that the kernel writes itself, which it does if the result is nonzero. */
SEC("perf_event") int filter_sample([[maybe_unused]] void *context)
{
	return is_selected_by_id(&config, bpf_get_current_task_btf());
}

/* The state of one run. Values that change in a loop are in `transfer`, to spare the verifier. */
struct ring_reader {
	struct side_band_transfer *transfer;
	/* The kernel's array of pointers to the pages of the data area. */
	void **data_pages;
};

/* Records consist of aligned words, so a word never crosses a page boundary. */
static __always_inline void read_ring_word(const struct ring_reader *reader, __u64 position,
					   void *ret_word)
{
	const struct side_band_transfer *transfer = reader->transfer;
	__u64 offset = position & (transfer->ring_size - 1);
	__u64 page_index = offset >> transfer->page_shift;
	void *page;

	bpf_probe_read_kernel(&page, sizeof(page), reader->data_pages + page_index);
	bpf_probe_read_kernel(ret_word, WORD_SIZE,
			      page + offset - (page_index << transfer->page_shift));
}

/* The first two words of an mmap, comm, fork or exit record. */
struct record_header {
	__u32 type;
	__u16 misc, size;
};

struct record_ids {
	__u32 pid;
	__u32 parent_pid; /* only in fork and exit records */
};

static __always_inline bool is_target_record(struct record_header header, struct record_ids ids)
{
	/* The kernel writes a fork record before inherit_target_flags() runs for the child. */
	bool follows_parent = header.type == RECORD_FORK && config.mode == TARGET_FILTER_PROCESSES;

	return get_target_flags(follows_parent ? ids.parent_pid : ids.pid) & TARGET_TRACKED;
}

/* Copies the next word of a target's record, or skips a whole record of another process. */
static long advance_tail([[maybe_unused]] __u32 iteration, struct ring_reader *reader)
{
	struct side_band_transfer *transfer = reader->transfer;

	if (transfer->tail >= transfer->head)
		return LOOP_BREAK;
	if (!transfer->remaining_size) {
		struct record_header header;
		struct record_ids ids;

		read_ring_word(reader, transfer->tail, &header);
		read_ring_word(reader, transfer->tail + WORD_SIZE, &ids);
		if (!is_target_record(header, ids)) {
			transfer->tail += header.size;
			return LOOP_CONTINUE;
		}
		transfer->remaining_size = header.size;
	}
	read_ring_word(reader, transfer->tail,
		       &transfer->words[transfer->output_size / WORD_SIZE % MAX_RING_WORD_COUNT]);
	transfer->output_size += WORD_SIZE;
	transfer->remaining_size -= WORD_SIZE;
	transfer->tail += WORD_SIZE;
	return LOOP_CONTINUE;
}

static __always_inline struct perf_buffer *find_ring(__u32 ring_fd)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct file **files = BPF_CORE_READ(task, files, fdt, fd);
	struct file *file;

	bpf_probe_read_kernel(&file, sizeof(file), files + ring_fd);

	struct perf_event *event = BPF_CORE_READ(file, private_data);
	return BPF_CORE_READ(event, rb);
}

/*
 * Copies the target's records from a perf ring buffer that user space cannot read. The kernel
 * overwrites the oldest records of such a ring. Returns 0, or EOVERFLOW if it has overwritten an
 * unread record, or EINVAL if the ring does not have the given layout. After an error there is no
 * output.
 */
SEC("syscall") int copy_target_records([[maybe_unused]] void *context)
{
	__u32 key = 0;
	struct side_band_transfer *transfer = bpf_map_lookup_elem(&transfers, &key);

	if (!transfer)
		return EINVAL;

	struct perf_buffer *ring = find_ring(transfer->ring_fd);
	struct ring_reader reader = { transfer, ring->data_pages };
	__u64 initial_tail = transfer->tail;
	__u64 reserved_head;

	transfer->output_size = 0;
	transfer->remaining_size = 0;
	if ((__u32)BPF_CORE_READ(ring, nr_pages) << transfer->page_shift != transfer->ring_size)
		return EINVAL;
	/* On a processor that reorders loads, store_release() also orders the loads around it. */
	store_release(&transfer->head, BPF_CORE_READ(ring, user_page, data_head));
	if (transfer->head - initial_tail <= transfer->ring_size)
		bpf_loop(MAX_RING_WORD_COUNT, advance_tail, &reader, 0);
	store_release(&transfer->tail, transfer->head);

	bpf_core_read(&reserved_head, sizeof(reserved_head), &ring->head);
	if (reserved_head - initial_tail <= transfer->ring_size)
		return 0;
	transfer->output_size = 0;
	return EOVERFLOW;
}
