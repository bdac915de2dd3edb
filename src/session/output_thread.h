/*
 * The thread that symbolizes locations, compresses and writes the file, so that unwinding waits for
 * neither debug information nor the disk. It runs the submitted jobs in order, and takes ownership
 * of their arguments.
 */
#pragma once

#include "image/dso_cache.h"
#include "profile_file/writer.h"
#include "symbolize/symbolizer.h"

struct output_thread;

/* Supplies the files of a recording that has intervals. */
struct file_rotator {
	/* Runs on the output thread when a file is complete, and opens the next one. */
	struct error *(*rotate_file)(void *context, uint64_t start_realtime_ns, int *ret_fd);
	void *context;
};

enum output_mode {
	/* Only fills in the symbols of a profile in memory. */
	OUTPUT_MODE_SYMBOLIZE,
	/* Also writes samples, symbols and hot code to a .sonde file. */
	OUTPUT_MODE_WRITE,
};

struct output_options {
	enum output_mode mode;
	enum resolve_detail detail;
	/* Fetches missing debug files with debuginfod when the thread stops. */
	bool use_debuginfod;
	/* For OUTPUT_MODE_WRITE. Only output_thread_submit_rotation() uses `rotator`. */
	struct profile_writer *writer;
	struct file_rotator rotator;
};

struct file_rotation {
	/* The start of the next file. */
	uint64_t start_realtime_ns;
	/* The result of hot_code_count_samples() for the file that ends. */
	u64_vec sample_count_by_location;
	/* The images that no later location refers to, which the output thread destroys. */
	image_vec evicted_images;
};

/* Starts the thread, which owns `symbols` and `options->writer` until it stops. */
[[nodiscard]] struct output_thread *output_thread_start(struct profile_symbols *symbols,
							const struct output_options *options);

/* In OUTPUT_MODE_SYMBOLIZE: symbolizes `new_locations`, which follow those of the last call. */
void output_thread_submit_locations(struct output_thread *output,
				    struct location_batch new_locations);

/* In OUTPUT_MODE_WRITE: writes `samples`, and then the symbols of `new_locations`. */
void output_thread_submit_samples(struct output_thread *output, struct column_batch *samples,
				  struct location_batch new_locations);

/* In OUTPUT_MODE_WRITE: ends the file and begins the next one, which has no locations yet. */
void output_thread_submit_rotation(struct output_thread *output, struct file_rotation rotation);

/* Calls `run(context)` on the output thread, for blocking work that later symbolization needs. */
void output_thread_submit_callback(struct output_thread *output, void (*run)(void *context),
				   void *context);

/* Returns whether writing or rotating a file has failed. Any thread may call this. */
bool output_thread_has_failed(const struct output_thread *output);

/*
 * Runs the remaining jobs, ends the file, and frees `output` and `sample_count_by_location`, which
 * is as in `struct file_rotation`. Returns the first error of writing or rotating a file.
 */
[[nodiscard]] struct error *output_thread_stop(struct output_thread *output,
					       u64_vec sample_count_by_location);
