/* The state of a session, private to this directory. */
#pragma once

#include "session/session.h"
#include "session/task_table.h"

struct session {
	struct session_options options;
	struct profile *profile;
	const struct arch *arch;
	struct dso_cache dso_cache;
	/* The DSO of kernel addresses that are in no mapping. */
	struct dso *kernel_dso;
	struct task_table tasks;
	/* The time of the event that is being committed. */
	uint64_t timestamp_ns;
	struct map throttle_start_by_stream;

	/* Input. `current_record` is the argument of the last session_begin_record(). */
	struct decoder *decoder;
	const void *current_record;
	struct round *round;
	bool is_parallel;

	/* For the stacks that the commit phase unwinds itself. */
	struct rule_cache *rule_cache;
	struct frame *frame_buffer;
	/* Scratch space for MAX_FRAME_COUNT location ids. */
	uint32_t *location_buffer;
	/* nullptr until a precise sample needs it. */
	struct skid_corrector *skid_corrector;

	/* Output. The output thread has not received `new_images`, nor the later locations. */
	struct output_thread *output_thread;
	typeof((struct location_batch){}.images) new_images;
	size_t submitted_location_count;
	/* In OUTPUT_MODE_SYMBOLIZE, the number of new locations that triggers a submission. */
	size_t location_batch_size;
	/* In OUTPUT_MODE_WRITE, the state of the current file. */
	struct sample_encoder *sample_encoder;
	u64_vec sample_count_by_location;
};
