/* Runs one recording: starts the command, opens the capture, and drains it until the end. */
#pragma once

#include "capture/sampler.h"
#include "os/child_process.h"
#include "record/processing_thread.h"
#include "runtime/registry.h"

/* The value of `delay_ns` that delays sampling until a control command or SIGUSR2 enables it. */
constexpr uint64_t START_PAUSED = UINT64_MAX;

struct record_options {
	/* May be empty if `target` is attached. Otherwise its exit ends the recording. */
	char **command;
	struct target target;
	event_spec_vec events;
	struct sampling_config sampling;
	/* The time until sampling starts, or START_PAUSED. */
	uint64_t delay_ns;
	/* The time limit, counted from the end of the delay; 0 for none. */
	uint64_t duration_ns;
	/* The time between file rotations; 0 for a single file. */
	uint64_t interval_ns;
	/* The argument of --control, or nullptr. */
	const char *control;
	/* The display that occupies the terminal, or nullptr. */
	const struct child_display *display;
	/* sonde writes to standard output after the command has started. */
	bool uses_stdout;
	bool no_runtime_setup;
};

void record_options_free(struct record_options *options);

/* The destination of a recording. */
struct recorder_output {
	struct profile_writer *writer;
	/* May be zeroed. */
	struct sample_observer observer;
	/* Required if `interval_ns` is set. */
	struct file_rotator rotator;
	/* Missing debug files are requested from debuginfod at the end. */
	bool use_debuginfod;
};

struct recorder;

/*
 * Forks the command without executing it, and opens the events. `options` must outlive the
 * recorder. Call this before starting any thread. After an error, `*ret` is nullptr.
 */
[[nodiscard]] struct error *recorder_create(const struct record_options *options,
					    struct recorder **ret);

/* Sets the start time of the recording, and lets the command exec. */
[[nodiscard]] struct error *recorder_start(struct recorder *recorder);

/*
 * Records until the command or the target exits, the duration elapses, a stop is requested or
 * writing fails. The calling thread is the draining thread.
 */
[[nodiscard]] struct error *recorder_run(struct recorder *recorder,
					 const struct recorder_output *output);

/* Returns the profile. After recorder_run(), it holds everything but the samples. */
const struct profile *recorder_get_profile(const struct recorder *recorder);

/* Returns the runtime whose variables were added to the command's environment, or nullptr. */
const struct runtime_kind *recorder_get_configured_runtime(const struct recorder *recorder);

/* Returns whether the command has been executed and has not exited. */
bool recorder_is_command_running(struct recorder *recorder);

/*
 * Waits for the command to exit, frees `recorder`, and returns the command's status. The status is
 * zeroed if there is no command or `recorder` is nullptr.
 */
struct child_status recorder_destroy(struct recorder *recorder);
