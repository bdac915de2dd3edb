/* Helpers for the libFuzzer targets, which scripts/fuzz builds and runs. */
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "base/file.h"
#include "import/readers.h"
#include "report/script_details.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the descriptor of an in-memory file that contains `data`. The caller closes it. */
int fuzz_create_file(const void *data, size_t size);
FILE *fuzz_open_null_stream(void);

/* Passes `profile`, which a reader has accepted, to the view or exporter that `selector` picks. */
void fuzz_use_profile(struct profile *profile, const struct script_details *details,
		      size_t selector);

/* Parses `data` with `import`, a reader of import/readers.h, and uses the resulting profile. */
void fuzz_run_reader(import_fn *import, const void *data, size_t size);
