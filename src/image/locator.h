/*
 * Finds the file of an ELF image in an ordered list of sources. Every candidate is verified by
 * image_verify_and_attach_fd(). live_locator.c, recorded_locator.c and binary_table.c each supply
 * the list for their kind of input.
 */
#pragma once

#include "image/debuginfod.h"
#include "image/image.h"

enum file_source_kind {
	FILE_SOURCE_PATH,	 /* one path in one root */
	FILE_SOURCE_SYSROOT,	 /* the image's path under a directory of copies */
	FILE_SOURCE_SEARCH_PATH, /* the image's base name in a list of directories */
	FILE_SOURCE_PERF_CACHE,	 /* perf's build-id cache */
	FILE_SOURCE_VDSO,	 /* memory; this source applies only to the image "[vdso]" */
	FILE_SOURCE_DEBUGINFOD,
};

struct file_source {
	enum file_source_kind kind;
	bool is_disabled;
	/* Skips this source if an earlier one had a different file in place of the image's. */
	bool is_skipped_if_changed;
	/* A different file in this source is no evidence that the image's file has changed. */
	bool is_mismatch_ignored;
	union {
		struct {
			int root_fd; /* a directory, or HOST_ROOT_FD */
			const char *path;
			/* If this is set, a file written after `mmap_realtime_ns` has changed. */
			bool is_write_time_checked;
			uint64_t mmap_realtime_ns;
		} file;
		/* May be nullptr. On a match, it becomes the root for the image's debug files. */
		const char *sysroot;
		/* Comma-separated directories, or nullptr. */
		const char *search_path;
		/* The live mapping from which to read a 32-bit vDSO. All zero if there is none. */
		struct {
			uint32_t pid;
			uint64_t address, size_bytes;
		} vdso;
		struct debuginfod_session *debuginfod; /* may be nullptr */
	};
};

/*
 * Tries `sources` in order until one has the file of `image`. The result is `image->state`:
 * IMAGE_FOUND, IMAGE_CHANGED if a source had a different file, or else IMAGE_MISSING.
 */
void locator_find_file(struct image *image, const struct file_source *sources, size_t source_count);

static inline bool locator_is_vdso(const struct image *image)
{
	return strcmp(image->path, "[vdso]") == 0;
}

/* Converts a time of `struct stat` to nanoseconds. A time before 1970 becomes 0. */
static inline uint64_t locator_convert_file_time_to_ns(struct timespec file_time)
{
	return file_time.tv_sec < 0 ? 0 : file_time.tv_sec * NS_PER_S + file_time.tv_nsec;
}
