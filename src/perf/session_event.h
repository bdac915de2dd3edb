/*
 * The decoded events that a session processes. They come from a perf ring buffer, the BPF sampler,
 * a perf.data file or /proc. Pointers in an event are valid only while its handler runs.
 */
#pragma once

#include "base/build_id.h"

enum cpu_mode : uint8_t {
	CPU_MODE_USER,
	CPU_MODE_KERNEL,
	CPU_MODE_GUEST, /* a guest or hypervisor, whose addresses are not the host's */
};

/* `values` has one element for each set bit of `mask`, in ascending order. */
struct sample_registers {
	const uint64_t *values;
	uint64_t mask;
};

constexpr unsigned COPY_PAGE_SHIFT = 12;
constexpr size_t MAX_STACK_COPIES = 2;

struct stack_copy {
	uint64_t address;
	uint64_t size;
	const uint8_t *bytes; /* in the target's byte order */
	/* Has a bit set for each page that could not be read. May be nullptr. */
	const uint64_t *unreadable_page_bitmap;
};

/* Flags that mark the valid optional fields of a sample. The other fields are uninitialized. */
enum sample_field : uint32_t {
	SAMPLE_CALLCHAIN = 1 << 0,	/* a callchain was requested; it may be empty */
	SAMPLE_CALLCHAIN_FULL = 1 << 1, /* the callchain reached the kernel's limit */
	SAMPLE_COOKIE = 1 << 2,		/* the user frames are in a deferred callchain */
	SAMPLE_NO_USER_MODE = 1 << 3,	/* a kernel thread, or one without an mm */
	SAMPLE_REGISTERS = 1 << 4,
	SAMPLE_32_BIT = 1 << 5,
	SAMPLE_STACK = 1 << 6,
	SAMPLE_STACK_TRUNCATED = 1 << 7, /* the stack copy reached a size limit */
	SAMPLE_ADDRESS = 1 << 8,
	SAMPLE_RAW = 1 << 9,
	SAMPLE_BRANCHES = 1 << 10,
	SAMPLE_EVENT_ID = 1 << 11,
	SAMPLE_STACK_DROPPED = 1 << 12, /* the stack copy was dropped under load */
	/* The stack was read from a blocked thread within `period` ns before the timestamp. */
	SAMPLE_REMOTE_READ = 1 << 13,
	/* For a wait from the BPF program: the thread is runnable, and not blocked. */
	SAMPLE_PREEMPTED = 1 << 14,
	/* For a wait from the BPF program: the previous record of the thread has its stack. */
	SAMPLE_WAIT_CONTINUED = 1 << 15,
	/* `ip` may be a precise address, which precedes the leaf of the callchain. */
	SAMPLE_MAY_HAVE_SKID = 1 << 16,
};

/* This struct is never cleared as a whole: a sample touches only the fields that it uses. */
struct sample {
	uint64_t ip, period;
	/* The kernel frames, then the user frames, leaf first and without context markers. */
	const uint64_t *callchain;
	uint32_t cpu;
	enum sample_field valid_fields; /* a set of flags */
	uint16_t kernel_frame_count, user_frame_count;
	uint16_t event_index; /* the perf event that took the sample */
	enum cpu_mode cpu_mode;

	/* The remaining fields are optional; see `valid_fields`. */
	uint64_t cookie;
	uint64_t event_id;
	struct sample_registers registers;
	size_t stack_copy_count;
	struct stack_copy stack_copies[MAX_STACK_COPIES];
	uint64_t address;
	const void *raw; /* a tracepoint's fields, in the target's byte order */
	size_t raw_size;
	const void *branches; /* from, to and flags, in the target's byte order */
	size_t branch_count;
};

struct mmap_event {
	uint64_t start, size, file_offset;
	const char *path;
	uint64_t inode, generation; /* 0 if unknown */
	struct build_id build_id;
	bool is_executable;
	bool is_kernel;
};

struct comm_event {
	const char *comm;
	bool is_exec;
};

struct fork_event {
	uint32_t parent_pid, parent_tid;
	bool is_synthesized; /* MMAP events follow; the parent's mappings are not inherited */
};

struct deferred_callchain_event {
	uint64_t cookie;
	const uint64_t *callchain;
	size_t frame_count;
};

enum session_event_type {
	SESSION_EVENT_SAMPLE,
	SESSION_EVENT_DEFERRED_CALLCHAIN,
	SESSION_EVENT_MMAP,
	SESSION_EVENT_COMM,
	SESSION_EVENT_FORK,
	SESSION_EVENT_EXIT,
	SESSION_EVENT_SWITCH_OUT,
	SESSION_EVENT_SWITCH_IN,
	SESSION_EVENT_SWITCH_RESET, /* discard the context-switch state */
	SESSION_EVENT_THROTTLE,
	SESSION_EVENT_UNTHROTTLE,
	SESSION_EVENT_LOST_RECORDS, /* a ring buffer was full */
	SESSION_EVENT_LOST_SAMPLES,
	SESSION_EVENT_MMAP_LOST,   /* the mappings of every process may be stale */
	SESSION_EVENT_MMAP_RESYNC, /* MMAP events for all of the process's mappings follow */
};

struct session_event {
	uint64_t timestamp_ns;
	uint32_t pid, tid; /* NO_ID if unknown */
	enum session_event_type type;
	union {
		struct sample sample;
		struct deferred_callchain_event deferred;
		struct mmap_event mmap;
		struct comm_event comm;
		struct fork_event fork;
		bool is_preempted; /* false if the thread blocked */
		uint64_t throttled_stream_id;
		uint64_t lost_count;
		uint64_t lost_until_ns; /* the end of the interval of lost mappings */
	};
};

static_assert(offsetof(struct session_event, sample.cookie) <= 64,
	      "the fields that every sample uses must fit in one cache line");
static_assert(alignof(struct session_event) <= alignof(uint64_t),
	      "a forced alignment would realign every stack frame that holds an event");

struct session_event_sink {
	void (*handle)(void *context, const struct session_event *event);
	void *context;
};

/* Stores the register with perf's number `bit` in `*ret`. Returns false if it was not sampled. */
static inline bool sample_registers_get(const struct sample_registers *registers, unsigned bit,
					uint64_t *ret)
{
	if (!(registers->mask & BIT(bit)))
		return false;
	*ret = registers->values[__builtin_popcountll(registers->mask & (BIT(bit) - 1))];
	return true;
}
