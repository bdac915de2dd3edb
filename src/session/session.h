/*
 * Builds a profile from time-ordered records, for live recording and for perf.data alike. A session
 * decodes the records, tracks processes, unwinds and interns stacks, and passes the new locations
 * to its output thread. One thread calls the functions below and runs the hooks.
 */
#pragma once

#include "perf/decode.h"
#include "session/output_thread.h"
#include "unwind/unwind.h"

/*
 * The event indexes of an off-CPU recording. All waits and polled stacks arrive as
 * EVENT_INDEX_BLOCKED. Samples store these values, so they must match the profile's event table.
 */
constexpr uint16_t EVENT_INDEX_ON_CPU = 0;
constexpr uint16_t EVENT_INDEX_BLOCKED = 1;
constexpr uint16_t EVENT_INDEX_RUNNABLE = 2;

struct session;

/* Callbacks to the owner of a session. Each may be nullptr, and none may submit events. */
struct session_hooks {
	/* Runs before `event` is committed. A result of false discards the event. */
	bool (*filter_event)(void *context, const struct session_event *event);
	/*
	 * Runs after `event` is committed. `record` is the argument of session_begin_record(), and
	 * `summary` is empty unless the event is a sample with user frames.
	 */
	void (*handle_committed_event)(void *context, const struct session_event *event,
				       const void *record, const struct unwind_summary *summary);
	/* Reports a sample of a process whose mapping records may have been lost. */
	void (*request_mappings)(void *context, uint32_t pid);
	/* Runs in session_flush(), before the samples of `profile` are written and removed. */
	void (*observe_samples)(void *context, const struct profile *profile);
	void *context;
};

struct session_options {
	/* Belongs to the session, and its symbols to the output thread, until session_close(). */
	struct profile *profile;
	const struct arch *arch;
	struct image_locator locator;
	struct session_hooks hooks;
	struct output_options output;
	/* The decoder's map for samples that carry the counts of their group, or nullptr. */
	const struct map *event_index_by_id;
	/*
	 * A thread that is created while sonde attaches may inherit events and then get its own.
	 * These are the highest event ids of each attach pass, if there were several. Only the
	 * samples of a thread's latest pass count. The caller owns the items.
	 */
	u64_vec max_event_id_by_attach_pass;
	/* The threads for parallel unwinding, including the caller. 0 selects by the CPU count. */
	size_t max_worker_count;
	/* See off_cpu.h. */
	bool records_off_cpu;
	/* Each deferred callchain becomes a row of weight 0, and does not complete its samples. */
	bool separate_deferred_callchains;
	/* Only the sampled address of each sample is kept, so nothing is unwound. */
	bool leaves_only;
};

/* Creates a session that unwinds serially, and starts its output thread. */
[[nodiscard]] struct session *session_create(const struct session_options *options);

/*
 * Waits for the output thread and frees `session`. The current round must be finished. Returns the
 * first error of writing or rotating a file.
 */
[[nodiscard]] struct error *session_close(struct session *session);

/*
 * Lets later samples be queued and unwound in parallel, which yields the same profile for slightly
 * more CPU time. The memory of each record must then stay valid until session_finish_round().
 */
void session_set_parallel(struct session *session, bool is_parallel);

/* Sets the architecture of later events, since a perf.data stream may state it late. */
void session_set_arch(struct session *session, const struct arch *arch);

/* Returns the decoder that submits the events of the next record. The hooks receive `record`. */
struct decoder *session_begin_record(struct session *session, const void *record);

/* Commits `event` now, or queues it in the current round. */
void session_submit_event(struct session *session, const struct session_event *event);

/* Unwinds and commits all queued events. */
void session_finish_round(struct session *session);

/* Opens the file of an MMAP event ahead of its turn, because the file or process may disappear. */
void session_preload_mapping(struct session *session, const struct session_event *event);

/* In OUTPUT_MODE_SYMBOLIZE: finishes the round and submits the locations not yet submitted. */
void session_submit_new_locations(struct session *session);

/* Before the last session_flush() of a file: emits the waits whose stack is still unknown too. */
void session_flush_waits(struct session *session, uint64_t end_timestamp_ns);

/* In OUTPUT_MODE_WRITE: moves the samples up to `end_timestamp_ns` from the profile to the file. */
void session_flush(struct session *session, uint64_t end_timestamp_ns);

/*
 * Directly after session_flush(): ends the file, and continues with an empty profile in the next.
 */
void session_rotate_file(struct session *session);

/* Returns the output thread, which `session` owns. */
struct output_thread *session_get_output_thread(const struct session *session);
