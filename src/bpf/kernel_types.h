/* The kernel fields that the BPF programs read. libbpf relocates their offsets (CO-RE). */
#pragma once

#include "bpf/arch.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct mm_struct {
	unsigned long start_code, start_stack;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct file {
	void *private_data;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	unsigned flags;
	int pid, tgid;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long sas_ss_sp, sas_ss_size;
	struct css_set *cgroups;
	struct files_struct *files;
	struct thread_struct thread;
};

struct perf_event_mmap_page {
	__u64 data_head;
};

struct perf_buffer {
	int nr_pages;
	/* The end of the last reserved record. The kernel's type, local_t, wraps one long. */
	struct {
		long counter;
	} head;
	struct perf_event_mmap_page *user_page;
	void *data_pages[];
};

struct perf_event {
	struct perf_buffer *rb;
	struct perf_event *parent;
	__u64 id;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

#pragma clang attribute pop

/* Mirrors struct bpf_perf_event_data, whose header requires the target's own <asm/ptrace.h>. */
struct sample_context {
	__u64 registers[PT_REGS_WORD_COUNT];
	__u64 period;
};
