/* Fuzzes the dump and the import of perf.data. */
#include "fuzz/fuzz.h"
#include "report/dump_view.h"

static void dump_file(int fd)
{
	AUTO(perf_data_header_free) struct perf_data_header header = {};
	FILE *out = fuzz_open_null_stream();
	struct dump *view = dump_create(out, &header);
	struct error *warning = nullptr;
	struct error *error = perf_data_read((struct perf_data_source){ .fd = fd }, &header,
					     dump_get_handler(view), &warning);

	if (!error)
		dump_print_summary(view);
	error_free(error);
	error_free(warning);
	dump_destroy(view);
	fclose(out);
}

static void import_file(int fd, size_t selector)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO(script_details_free) struct script_details details = { .fields = UINT32_MAX };
	/* These paths provide no binaries or symbols. Loading the host's would slow the fuzzer. */
	struct import_options options = { .symfs = "/proc/sys/fs",
					  .kallsyms = "/proc/version",
					  .separate_deferred_callchains = selector % 5 == 0,
					  .observer = script_details_get_observer(&details) };
	struct error *warning = nullptr;
	struct error *error = perf_data_import((struct perf_data_source){ .fd = fd }, &options,
					       profile, &warning);

	script_details_finish(&details);
	if (!error)
		fuzz_use_profile(profile, &details, selector);
	error_free(error);
	error_free(warning);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = fuzz_create_file(data, size);

	if (size % 7 == 0)
		dump_file(fd);
	else
		import_file(fd, size);
	return 0;
}
