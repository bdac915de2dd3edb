/* The data structures that the BPF target filter shares with user space. */
#pragma once

#include <linux/types.h>

/* The kernel's PID_MAX_LIMIT, which bounds every pid and tid. */
constexpr __u32 TARGET_ID_COUNT = 4 << 20;
/* The target table is an array map, with the flags of this many consecutive ids in each value. */
constexpr __u32 TARGET_IDS_PER_VALUE = 4096;
constexpr __u32 SIDE_BAND_MAX_RING_SIZE = 512 << 10;

/* The target table has one set of these flags for each id of sonde's pid namespace. */
enum target_flag : __u8 {
	/* The side-band records of the process with this pid are kept. */
	TARGET_TRACKED = 1,
	TARGET_SAMPLED = 2,
	/* The next exec of the process sets TARGET_SAMPLED. */
	TARGET_AWAITS_EXEC = 4,
};

enum target_filter_mode : __u32 {
	TARGET_FILTER_ALL,
	/* Selects the pids with TARGET_SAMPLED. A new process inherits the flags of its parent. */
	TARGET_FILTER_PROCESSES,
	/* Selects the tids with TARGET_SAMPLED. */
	TARGET_FILTER_THREADS,
	/* Selects the tasks in the cgroup `cgroup_id` and in its descendants. */
	TARGET_FILTER_CGROUP,
};

/* Part of the .rodata section of each program that includes target_filter.bpf.h. */
struct target_filter_config {
	enum target_filter_mode mode;
	__u32 pid_namespace_inode; /* of sonde's pid namespace; 0 for the initial namespace */
	__u64 cgroup_id;
};

/* The arguments and results of one run of copy_target_records(). */
struct side_band_transfer {
	/* The inputs: the perf event that owns the ring, and the layout of its data area. */
	__u32 ring_fd, ring_size, page_shift;
	/* The output: the size of the records in `words`, in bytes. */
	__u32 output_size;
	/* The position of the first unread record, which the program advances to `head`. */
	__u64 tail;
	__u64 head;
	/* The bytes of the current record that remain to be copied. */
	__u64 remaining_size;
	__u64 words[SIDE_BAND_MAX_RING_SIZE / sizeof(__u64)];
};
