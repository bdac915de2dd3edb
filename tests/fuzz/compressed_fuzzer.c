/* Fuzzes decompression, format detection and the limits, through the loader of input files. */
#include "fuzz/fuzz.h"
#include "import/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_create_file(data, size);
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_STRING_VEC string_vec files = {};
	/* These paths provide no binaries or symbols. Loading the host's would slow the fuzzer. */
	struct import_options options = { .symfs = "/proc/sys/fs", .kallsyms = "/proc/version" };

	vec_push(&files, xasprintf("/proc/self/fd/%d", fd));

	struct error *error = load_profiles(&files, &options, (struct load_observer){}, profile);

	if (!error)
		fuzz_use_profile(profile, &(struct script_details){ .fields = UINT32_MAX }, size);
	error_free(error);
	return 0;
}
