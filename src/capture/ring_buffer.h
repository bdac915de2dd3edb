/* Maps and drains perf ring buffers, one for each CPU. Any number of events may write to one. */
#pragma once

#include "capture/batch.h"
#include "event/event_set.h"
#include "perf/attr.h"

struct perf_ring {
	/* A dummy event on sonde itself, which owns the ring and outlives the target's threads. */
	int fd;
	int cpu;
	struct perf_event_mmap_page *control;
	/* In an unreadable ring, the position up to which the target filter has read. */
	uint64_t filter_tail;
};

struct ring_set {
	/* In ascending order of their CPUs. */
	VEC(struct perf_ring) rings;
	/* The data size of each ring in bytes. */
	size_t ring_size;
	/* The attr that describes the records. */
	struct event_attr attr;
	/* The samples serve only to wake poll(), and are discarded. */
	bool is_wakeup_only;
	/*
	 * The rings hold records of all processes, so they are mapped without access, and only the
	 * target filter reads them, in the kernel. Set this before ring_set_open().
	 */
	bool is_unreadable;

	/* The totals of all drains: samples, and the counts in PERF_RECORD_LOST. */
	uint64_t drained_sample_count;
	uint64_t lost_record_count;
};

/*
 * Maps a ring of `ring_size` bytes, a power of two of pages, for each of `cpus`. A ring becomes
 * readable for poll() once it holds `wakeup_bytes`. An error carries the errno_value of the failed
 * system call, and leaves no ring mapped.
 */
[[nodiscard]] struct error *ring_set_open(struct ring_set *set, const int_vec *cpus,
					  size_t ring_size, size_t wakeup_bytes);
void ring_set_close(struct ring_set *set);

/* Moves `size` bytes of whole records, which were copied out of a ring of `set`, to `batch`. */
void ring_set_consume_records(struct ring_set *set, const void *records, size_t size,
			      struct batch *batch);

/*
 * Moves the records of all rings to `batch`. Returns 0 if every ring had space for another record.
 * Otherwise records may have been lost, and the result is the earliest timestamp of a full ring's
 * last record, with UINT64_MAX standing for a sample that was dropped or trimmed.
 */
uint64_t ring_set_drain(struct ring_set *set, struct batch *batch, enum drop_policy drop_policy);
