/*
 * The directory of a continuous recording. Each interval is one file, named by its start time in
 * UTC, and is written as NAME.part until it ends. A marker NAME.unsent means that the file has
 * not been uploaded completely. Its size is the index of the first event that was not sent.
 */
#pragma once

#include "base/file.h"

struct spool_options {
	const char *directory_path; /* must outlive the spool */
	bool is_default_path;	    /* A symbolic link at a default path is rejected. */
	uint64_t size_limit_bytes;
	bool creates_unsent_markers;
};

struct spool;

/* Creates and locks the directory, and commits the files that a killed recorder left unfinished. */
[[nodiscard]] struct error *spool_create(const struct spool_options *options, struct spool **ret);
/* Unlocks the directory and frees `spool`, which may be nullptr. The files remain. */
void spool_destroy(struct spool *spool);

/* One thread at a time may call the next four functions. */

/*
 * Creates the next interval's file. The spool owns `*ret_fd` and closes it when the interval ends.
 */
[[nodiscard]] struct error *spool_begin_interval(struct spool *spool, uint64_t start_realtime_ns,
						 int *ret_fd);
/* Commits the current file, and removes the oldest files until the size limit is met. */
[[nodiscard]] struct error *spool_end_interval(struct spool *spool);
/* Ends the current interval, if any, after an error. Its file is kept unless it is empty. */
void spool_abort_interval(struct spool *spool);
/* Returns the number of intervals that have ended. */
uint64_t spool_get_interval_count(const struct spool *spool);

/* The remaining functions use only the file system, so any thread may call them. */

const char *spool_get_path(const struct spool *spool);
/* Returns the names of the files that await upload, oldest first. The caller frees the list. */
string_vec spool_list_unsent(const struct spool *spool);
/* Opens the file `name` for reading. The caller closes `*ret_fd`. */
[[nodiscard]] struct error *spool_open_interval(const struct spool *spool, const char *name,
						int *ret_fd);
/* Returns the index of the first event of the file `name` that was not sent. */
uint64_t spool_get_first_unsent_event(const struct spool *spool, const char *name);
void spool_set_first_unsent_event(const struct spool *spool, const char *name, uint32_t event);
void spool_mark_sent(const struct spool *spool, const char *name);
