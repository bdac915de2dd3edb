/* The thread that orders the records of drained batches by time, and feeds them to a session. */
#pragma once

#include "capture/capture.h"
#include "runtime/perf_map_setup.h"
#include "session/output_thread.h"

struct processing_thread;

/* Receives each sample once, on the processing thread, before it is written and removed. */
struct sample_observer {
	/* May be nullptr. */
	void (*observe)(void *context, const struct profile *profile);
	void *context;
};

struct processing_options {
	/* The thread reads only the members that are constant once sampling has started. */
	const struct capture *capture;
	struct stack_size_feedback *stack_size_feedback;
	/* The thread owns these three until it stops. `profile` then holds all but the samples. */
	struct perf_map_setup *perf_map_setup;
	struct profile *profile;
	struct profile_writer *writer;
	/* Needed only if a batch ends an interval. */
	struct file_rotator rotator;
	struct sample_observer observer;
	bool use_debuginfod;
};

[[nodiscard]] struct processing_thread *
processing_thread_start(const struct processing_options *options);

/* Returns an empty batch, which the caller fills and passes to processing_thread_submit_batch(). */
struct batch *processing_thread_acquire_batch(struct processing_thread *processing);
/* Takes ownership of `batch`. The last batch must have a `complete_until_ns` of UINT64_MAX. */
void processing_thread_submit_batch(struct processing_thread *processing, struct batch *batch);

/* Returns what the next drain must drop so that the backlog of batches stays bounded. */
enum drop_policy processing_thread_get_drop_policy(const struct processing_thread *processing);

/* Returns whether writing the file has failed, so that recording further is useless. */
bool processing_thread_has_failed(const struct processing_thread *processing);

/* Waits until the file is complete, and frees `processing`. Returns the first write error. */
[[nodiscard]] struct error *processing_thread_stop(struct processing_thread *processing);
