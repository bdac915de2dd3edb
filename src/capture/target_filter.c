/* Loads bpf/target_filter.bpf.c, fills its table with the running tasks, and runs its programs. */
#include "capture/target_filter.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/thread_pool.h"
#include "bpf/object.h"
#include "os/capabilities.h"
#include "os/procfs.h"

/* The kernel's PROC_PID_INIT_INO. */
constexpr uint32_t INITIAL_PID_NAMESPACE_INODE = 0xeffffffc;

alignas(uint64_t) static const unsigned char filter_object_bytes[] = {
#embed "target_filter.bpf.o"
};

struct target_filter {
	struct target_filter_config config;
	int table_fd;
	/* The mapped table: TARGET_ID_COUNT sets of enum target_flag. */
	volatile uint8_t *flags_by_id;

	/* While `is_loading` is set, `load_thread` owns the members that follow it. */
	bool is_loading;
	pthread_t load_thread;
	struct error *load_error;
	struct bpf_object *object;
	struct bpf_link *fork_link, *exec_link;
	struct side_band_transfer *transfer;
	int copy_program_fd;
};

struct target_filter_config target_filter_get_default_config(void)
{
	struct target_filter_config config = { .mode = TARGET_FILTER_ALL };
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != INITIAL_PID_NAMESPACE_INODE)
		config.pid_namespace_inode = status.st_ino;
	return config;
}

static struct error *create_config(const struct scope *scope, struct target_filter_config *ret)
{
	struct stat status;

	*ret = target_filter_get_default_config();
	if (scope_kind_is_inherited(scope->kind)) {
		ret->mode = TARGET_FILTER_PROCESSES;
	} else if (scope->kind == SCOPE_THREADS) {
		ret->mode = TARGET_FILTER_THREADS;
	} else if (scope->kind == SCOPE_CGROUP) {
		if (fstat(scope->ids.items[0], &status))
			return error_from_errno(errno, "cannot read the id of the cgroup");
		ret->mode = TARGET_FILTER_CGROUP;
		ret->cgroup_id = status.st_ino;
	}
	return nullptr;
}

static struct error *create_table(struct target_filter *filter)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);

	filter->table_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "targets", sizeof(uint32_t),
					  TARGET_IDS_PER_VALUE,
					  TARGET_ID_COUNT / TARGET_IDS_PER_VALUE, &options);
	if (filter->table_fd < 0)
		return error_from_errno(errno, "cannot create the BPF map of the target's ids");

	void *table;
	TRY(bpf_array_map_memory(filter->table_fd, TARGET_ID_COUNT, &table));
	filter->flags_by_id = table;
	return nullptr;
}

struct error *target_filter_share_table(const struct target_filter *filter,
					const struct bpf_object *object)
{
	struct bpf_map *map;

	if (filter->table_fd < 0)
		return nullptr;
	TRY(bpf_object_find_map(object, "targets", &map));
	if (bpf_map__reuse_fd(map, filter->table_fd))
		return error_from_errno(errno, "cannot share the BPF map of the target's ids");
	return nullptr;
}

static struct bpf_program *find_program(const struct target_filter *filter, const char *name)
{
	return bpf_object__find_program_by_name(filter->object, name);
}

static struct error *attach_program(const struct target_filter *filter, const char *name,
				    struct bpf_link **ret)
{
	*ret = bpf_program__attach(find_program(filter, name));
	return *ret ? nullptr : error_from_errno(errno, "cannot attach the BPF program %s", name);
}

static struct error *load_programs(struct target_filter *filter)
{
	struct bpf_map *transfer_map;
	void *transfer;

	TRY(target_filter_share_table(filter, filter->object));
	TRY(bpf_object_set_config(filter->object, &filter->config, sizeof(filter->config)));
	if (bpf_object__load(filter->object))
		return error_from_errno(errno, "cannot load the BPF target filter into the kernel");
	TRY(bpf_object_find_map(filter->object, "transfers", &transfer_map));
	TRY(bpf_array_map_memory(bpf_map__fd(transfer_map), sizeof(*filter->transfer), &transfer));
	filter->transfer = transfer;
	filter->copy_program_fd = bpf_program__fd(find_program(filter, "copy_target_records"));
	TRY(attach_program(filter, "inherit_target_flags", &filter->fork_link));
	return attach_program(filter, "update_flags_at_exec", &filter->exec_link);
}

static void *run_load_thread(void *argument)
{
	struct target_filter *filter = argument;

	filter->load_error = load_programs(filter);
	return nullptr;
}

static void wait_for_load_thread(struct target_filter *filter)
{
	if (filter->is_loading)
		pthread_join(filter->load_thread, nullptr);
	filter->is_loading = false;
}

/* Checks that per-CPU events are permitted, which a security module may deny even to root. */
static struct error *probe_per_cpu_event(int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1 };
	AUTO_CLOSE int event_fd = -1;

	return event_open(attr, -1, cpu, 0, &event_fd);
}

static struct error *open_resources(struct target_filter *filter, const struct scope *scope)
{
	TRY(create_config(scope, &filter->config));
	/* The kernel selects the tasks of the other scopes, which need no table. */
	if (!scope_kind_follows_threads(scope->kind))
		return nullptr;
	TRY(probe_per_cpu_event(scope->cpus.items[0]));
	TRY(bpf_object_open_embedded(filter_object_bytes, sizeof(filter_object_bytes),
				     &filter->object));
	TRY(create_table(filter));
	/* Each load parses the kernel's BTF, so this one runs in parallel with the samplers'. */
	filter->load_thread = thread_start("sonde-bpf-load", run_load_thread, filter);
	filter->is_loading = true;
	return nullptr;
}

static bool has_required_capabilities(void)
{
	return capability_is_effective(CAP_SYS_ADMIN) ||
	       (capability_is_effective(CAP_BPF) && capability_is_effective(CAP_PERFMON));
}

struct error *target_filter_create(const struct scope *scope, struct target_filter **ret)
{
	if (!has_required_capabilities())
		return error_from_errno(EPERM, "loading a BPF program requires CAP_SYS_ADMIN, or "
					       "CAP_BPF and CAP_PERFMON");

	struct target_filter *filter = xmalloc(sizeof(*filter));
	*filter = (struct target_filter){ .table_fd = -1 };

	struct error *error = open_resources(filter, scope);
	if (error)
		target_filter_destroy(filter);
	else
		*ret = filter;
	return error;
}

/* Returns whether `id` lacked any of `flags`. sonde itself never becomes a target. */
static bool add_flags(struct target_filter *filter, uint32_t id, uint8_t flags)
{
	if (id >= TARGET_ID_COUNT || id == (uint32_t)getpid() ||
	    (filter->flags_by_id[id] & flags) == flags)
		return false;
	filter->flags_by_id[id] |= flags;
	return true;
}

/*
 * A process that is in the table passes its flags to each new child. A child that it created before
 * is visible in /proc, so the table is complete once a pass finds nothing new.
 */
static void add_process_trees(struct target_filter *filter, const struct scope *scope,
			      const struct target *target)
{
	for (bool has_added_process = true; has_added_process;) {
		AUTO_VEC(u32_vec) pids = scope_list_processes(scope, target);

		has_added_process = false;
		vec_foreach(pid, &pids)
			has_added_process |=
				add_flags(filter, *pid, TARGET_TRACKED | TARGET_SAMPLED);
	}
}

/* A thread's samples depend on the mappings that any thread of its process creates. */
static void add_threads(struct target_filter *filter, const int_vec *tids)
{
	struct procfs_status status;

	vec_foreach(tid, tids) {
		if (!procfs_read_status(*tid, &status))
			continue;
		add_flags(filter, status.pid, TARGET_TRACKED);
		add_flags(filter, *tid, TARGET_SAMPLED);
	}
}

struct error *target_filter_start(struct target_filter *filter, const struct scope *scope,
				  const struct target *target)
{
	wait_for_load_thread(filter);
	if (filter->load_error)
		return MOVE_POINTER(filter->load_error);
	if (scope->kind == SCOPE_COMMAND)
		add_flags(filter, scope->ids.items[0], TARGET_TRACKED | TARGET_AWAITS_EXEC);
	else if (scope->kind == SCOPE_PROCESS_TREES)
		add_process_trees(filter, scope, target);
	else if (scope->kind == SCOPE_THREADS)
		add_threads(filter, &scope->ids);
	return nullptr;
}

void target_filter_destroy(struct target_filter *filter)
{
	if (!filter)
		return;
	wait_for_load_thread(filter);
	error_free(filter->load_error);
	bpf_link__destroy(filter->fork_link);
	bpf_link__destroy(filter->exec_link);
	if (filter->transfer)
		munmap(filter->transfer, sizeof(*filter->transfer));
	bpf_object__close(filter->object);
	if (filter->flags_by_id)
		munmap((void *)filter->flags_by_id, TARGET_ID_COUNT);
	if (filter->table_fd >= 0)
		close(filter->table_fd);
	free(filter);
}

struct target_filter_config target_filter_get_config(const struct target_filter *filter)
{
	return filter->config;
}

int target_filter_get_sample_program_fd(const struct target_filter *filter)
{
	return bpf_program__fd(find_program(filter, "filter_sample"));
}

/* Returns false if records were lost. */
static bool drain_ring(struct target_filter *filter, struct ring_set *set, struct perf_ring *ring,
		       struct batch *batch)
{
	struct side_band_transfer *transfer = filter->transfer;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	transfer->ring_fd = ring->fd;
	transfer->ring_size = set->ring_size;
	transfer->page_shift = __builtin_ctz(getpagesize());
	transfer->tail = ring->filter_tail;

	bool is_complete =
		bpf_prog_test_run_opts(filter->copy_program_fd, &run) == 0 && !run.retval;
	ring->filter_tail = transfer->tail;
	if (is_complete)
		ring_set_consume_records(set, transfer->words, transfer->output_size, batch);
	return is_complete;
}

bool target_filter_drain_side_band(struct target_filter *filter, struct ring_set *set,
				   struct batch *batch)
{
	bool is_complete = true;

	vec_foreach(ring, &set->rings)
		is_complete &= drain_ring(filter, set, ring, batch);
	return is_complete;
}
