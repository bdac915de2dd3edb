/* The event loop of the draining thread. */
#pragma once

#include "os/child_process.h"
#include "record/control.h"
#include "record/processing_thread.h"

/* The loop borrows all the objects. */
struct drain_loop_options {
	const struct target *target;
	struct capture *capture;
	struct child_process *child;
	struct control *control;
	struct processing_thread *processing_thread;
	/* Sampling starts on a control command or SIGUSR2, and not after `delay_ns`. */
	bool waits_for_enable;
	uint64_t delay_ns;
	/* The time limit, counted from the end of the delay; 0 for none. */
	uint64_t duration_ns;
	/* The time between file rotations; 0 for none. */
	uint64_t interval_ns;
};

/*
 * Drains the capture into batches for the processing thread, and handles signals, control commands
 * and timers. Returns when the command or the target has exited, the duration has elapsed, a stop
 * is requested or writing has failed. The records of the final drain remain in the capture.
 */
void drain_loop_run(const struct drain_loop_options *options);
