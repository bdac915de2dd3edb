/*
 * Imports the formats that are already symbolized. FORMAT_detect() returns whether a file that
 * starts with `head` has that format, and FORMAT_import() has the contract of profile_file_read().
 * A text importer skips the lines that it cannot parse, and logs a warning about them itself.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* The content of a file, after decompression. */
struct import_input {
	const void *bytes;
	size_t size;
	/* The size before decompression, to which the limits on expansion are proportional. */
	uint64_t stored_size;
};

typedef struct error *import_fn(struct import_input input, struct profile *profile,
				struct error **ret_warning);

[[nodiscard]] struct error *sonde_import(struct import_input input, struct profile *profile,
					 struct error **ret_warning);

bool perf_script_detect(const void *head, size_t size);
[[nodiscard]] struct error *perf_script_import(struct import_input input, struct profile *profile,
					       struct error **ret_warning);

/* Returns true only if every line is a stack, so that the text cannot have another format. */
bool folded_detect_strictly(const void *head, size_t size);
bool folded_detect(const void *head, size_t size);
[[nodiscard]] struct error *folded_import(struct import_input input, struct profile *profile,
					  struct error **ret_warning);

bool pprof_detect(const void *head, size_t size);
[[nodiscard]] struct error *pprof_import(struct import_input input, struct profile *profile,
					 struct error **ret_warning);
