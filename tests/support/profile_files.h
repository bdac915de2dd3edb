/* In-memory output files for tests of the threads that write and rotate .sonde files. */
#pragma once

#include "session/output_thread.h"

/* A sequence of files. The output thread appends to it, so read it after that thread stops. */
struct memory_files {
	VEC(int) fds;
	u64_vec rotation_realtimes_ns; /* the CLOCK_REALTIME value of each rotation */
};

/* Appends an empty file to `files` and returns its descriptor, which `files` owns. */
int memory_files_add(struct memory_files *files);
void memory_files_free(struct memory_files *files);

/* Returns a rotator that appends a file to `files` at each rotation. */
struct file_rotator memory_files_get_rotator(struct memory_files *files);

/* Loads file `index`, and fails the test unless it is complete. The caller owns the result. */
struct profile *memory_files_load(const struct memory_files *files, size_t index);
