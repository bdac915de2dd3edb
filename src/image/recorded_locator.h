/* Locates the ELF files and kernel symbols of a perf.data file, and rejects those that changed. */
#pragma once

#include "image/dso_cache.h"
#include "perf_data/file.h"

/* The search options of `struct import_options`. Each may be nullptr. */
struct recorded_search_paths {
	const char *symfs, *archive, *kallsyms, *image_path;
};

struct recorded_locator {
	const struct perf_data_header *header;
	struct recorded_search_paths paths;
	int symfs_fd;	 /* paths.symfs, or HOST_ROOT_FD */
	int kallsyms_fd; /* paths.kallsyms, or -1 */
	/* The modification time of the perf.data file, or UINT64_MAX for a pipe. */
	uint64_t end_realtime_ns;
	/* The caller sets this to the timestamp of each event before the event is processed. */
	uint64_t event_timestamp_ns;

	/* These come from the MMAP record of the kernel. */
	char *ref_reloc_symbol;
	uint64_t ref_reloc_address;
	struct build_id kernel_build_id;
};

/*
 * Initializes `locator` for the perf.data file or directory `data_fd`. `header` and the strings of
 * `paths` must outlive `locator`. After a failure, `locator` holds no resources.
 */
[[nodiscard]] struct error *recorded_locator_open(struct recorded_locator *locator,
						  const struct perf_data_header *header,
						  int data_fd,
						  const struct recorded_search_paths *paths);
void recorded_locator_close(struct recorded_locator *locator);

/*
 * If `mmap_event` is the mapping of the kernel itself, saves its relocation symbol and build id and
 * returns true.
 */
bool recorded_locator_handle_kernel_mmap(struct recorded_locator *locator,
					 const struct mmap_event *mmap_event);

/* Returns the callbacks for a DSO cache, which `locator` must outlive. */
struct image_locator recorded_locator_get_callbacks(struct recorded_locator *locator);
