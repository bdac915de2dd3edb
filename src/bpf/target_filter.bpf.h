/* Decides in a BPF program whether a task belongs to the target. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/kernel_types.h"
#include "bpf/target_filter_abi.h"

constexpr __u32 MAX_PID_LEVEL_COUNT = 33;
constexpr __u32 MAX_CGROUP_DEPTH = 256;

/* The return values of a bpf_loop() callback. */
constexpr long LOOP_CONTINUE = 0;
constexpr long LOOP_BREAK = 1;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): libbpf requires this form
char program_license[] SEC("license") = "Dual MIT/GPL";

/* User space replaces this map with the target table, which all objects of a recording share. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, TARGET_IDS_PER_VALUE);
	__uint(max_entries, 1);
} targets SEC(".maps");
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

/* Both ids are 0 for a task outside sonde's pid namespace. */
struct task_ids {
	__u32 pid, tid;
};

struct pid_level_search {
	struct pid *process_id, *thread_id;
	__u32 pid_namespace_inode;
	struct task_ids ids;
};

static long match_pid_level(__u32 level, struct pid_level_search *search)
{
	struct upid *process = &search->process_id->numbers[0] + level;
	struct upid *thread = &search->thread_id->numbers[0] + level;

	if (BPF_CORE_READ(thread, ns, ns.inum) != search->pid_namespace_inode)
		return LOOP_CONTINUE;
	search->ids.pid = BPF_CORE_READ(process, nr);
	search->ids.tid = BPF_CORE_READ(thread, nr);
	return LOOP_BREAK;
}

/* Returns the ids of `task` in sonde's pid namespace, which the kernel's records use too. */
static __always_inline struct task_ids
read_task_ids(const volatile struct target_filter_config *filter, struct task_struct *task)
{
	if (!filter->pid_namespace_inode)
		return (struct task_ids){ BPF_CORE_READ(task, tgid), BPF_CORE_READ(task, pid) };

	struct pid_level_search search = {
		.process_id = BPF_CORE_READ(task, group_leader, thread_pid),
		.thread_id = BPF_CORE_READ(task, thread_pid),
		.pid_namespace_inode = filter->pid_namespace_inode,
	};
	__u32 level_count = BPF_CORE_READ(task, thread_pid, level) + 1;

	bpf_loop(level_count < MAX_PID_LEVEL_COUNT ? level_count : MAX_PID_LEVEL_COUNT,
		 match_pid_level, &search, 0);
	return search.ids;
}

/* Returns the entry of `id` in the target table, or nullptr if `id` is 0 or out of range. */
static __always_inline __u8 *find_target_flags(__u32 id)
{
	__u32 value_index = id / TARGET_IDS_PER_VALUE;
	__u8 *flags = bpf_map_lookup_elem(&targets, &value_index);

	return flags && id ? flags + id % TARGET_IDS_PER_VALUE : nullptr;
}

static __always_inline __u8 get_target_flags(__u32 id)
{
	const __u8 *flags = find_target_flags(id);

	return flags ? *flags : 0;
}

struct cgroup_search {
	struct cgroup *cgroup;
	__u64 cgroup_id;
};

/* Ends with search->cgroup at the matching ancestor, or at nullptr. */
static long match_cgroup_ancestor([[maybe_unused]] __u32 depth, struct cgroup_search *search)
{
	struct cgroup *cgroup = search->cgroup;

	if (!cgroup || BPF_CORE_READ(cgroup, kn, id) == search->cgroup_id)
		return LOOP_BREAK;
	search->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	return LOOP_CONTINUE;
}

static __always_inline bool is_task_in_cgroup(struct task_struct *task, __u64 cgroup_id)
{
	struct cgroup_search search = { BPF_CORE_READ(task, cgroups, dfl_cgrp), cgroup_id };

	bpf_loop(MAX_CGROUP_DEPTH, match_cgroup_ancestor, &search, 0);

	struct cgroup *ancestor = search.cgroup;
	return BPF_CORE_READ(ancestor, kn, id) == cgroup_id;
}

/*
 * Returns whether `task` is to be sampled, in any mode but TARGET_FILTER_CGROUP. A program that
 * never has that mode loads faster with this, since libbpf searches for each kernel type it uses.
 */
static __always_inline bool is_selected_by_id(const volatile struct target_filter_config *filter,
					      struct task_struct *task)
{
	if (filter->mode == TARGET_FILTER_ALL)
		return true;

	struct task_ids ids = read_task_ids(filter, task);
	return get_target_flags(filter->mode == TARGET_FILTER_THREADS ? ids.tid : ids.pid) &
	       TARGET_SAMPLED;
}

/* Returns whether `task` is to be sampled. The CPU and pauses are the caller's concern. */
static __always_inline bool is_target_task(const volatile struct target_filter_config *filter,
					   struct task_struct *task)
{
	if (filter->mode == TARGET_FILTER_CGROUP)
		return is_task_in_cgroup(task, filter->cgroup_id);
	return is_selected_by_id(filter, task);
}
