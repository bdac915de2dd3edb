/* Runs the views and exporters on the profiles that the fuzz targets parse. */
#include "fuzz/fuzz.h"

#include <sys/mman.h>

#include "analysis/filter.h"
#include "base/log.h"
#include "export/formats.h"
#include "profile/merge.h"
#include "profile/validate.h"
#include "profile_file/reader.h"
#include "profile_file/writer.h"
#include "report/callgraph_view.h"
#include "report/group_view.h"
#include "report/heading.h"
#include "report/info_view.h"
#include "report/script_writer.h"
#include "report/tree_view.h"

int fuzz_create_file(const void *data, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	if (file_write_all(fd, data, size) || lseek(fd, 0, SEEK_SET))
		abort();
	return fd;
}

FILE *fuzz_open_null_stream(void)
{
	return check_allocation(fopen("/dev/null", "we"));
}

static void abort_if_invalid(const struct profile *profile)
{
	struct error *error = profile_validate(profile);

	if (error) {
		log_error("invalid profile: %s", error->message);
		abort();
	}
}

/* Aborts unless `profile` can be written and read back with the same number of rows. */
static void write_and_read_back(const struct profile *profile)
{
	AUTO_PROFILE struct profile *reloaded = profile_create();
	AUTO_CLOSE int fd = fuzz_create_file("", 0);
	AUTO_VEC(byte_vec) bytes = {};
	struct error *warning;

	if (profile_file_write(profile, fd) || lseek(fd, 0, SEEK_SET) ||
	    file_read_to_end(fd, GIB, &bytes) ||
	    profile_file_read(bytes.items, bytes.count, reloaded, &warning) || warning ||
	    reloaded->samples.row_count != profile->samples.row_count)
		abort();
	abort_if_invalid(reloaded);
}

static void merge_twice(const struct profile *profile)
{
	AUTO_PROFILE struct profile *merged = profile_create();

	profile_merge(merged, profile);
	profile_merge(merged, profile);
	profile_sort_samples(merged);
	abort_if_invalid(merged);
	write_and_read_back(merged);
}

static void print_reports(const struct profile *profile, const struct stack_weights *weights,
			  FILE *out)
{
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_SMART);
	struct group_source source = { .profile = profile,
				       .weights = weights,
				       .symbols = &symbols };
	AUTO_GROUP_TABLE group_table rows =
		group_table_create(&source, &(struct grouping){ .key_mask = FUNCTION_KEY_MASK });

	heading_print_event(out, profile, weights);
	heading_print_quality_summary(out, profile, weights);
	group_view_print_functions(out, &source, rows.items, rows.count);
	callgraph_print(out, profile, weights, &symbols, &(struct graph_options){});
	tree_print(out, profile, weights, &symbols,
		   &(struct graph_options){ .inverted = true, .limit = 100 });
}

static void export_profile(const struct export_format *format, const struct profile *profile,
			   const struct stack_weights *weights, FILE *out)
{
	/* perf.data has a record for each sample, so a large count would exceed the fuzzer's
	 * timeout. */
	constexpr uint64_t MAX_PERF_DATA_SAMPLE_COUNT = 10000;
	const struct export_request request = { .profile = profile,
						.weights = weights,
						.no_source = true };

	if (!format->write)
		write_and_read_back(profile);
	else if (format->write != export_write_perf_data ||
		 weights->total.sample_count < MAX_PERF_DATA_SAMPLE_COUNT)
		error_free(format->write(&request, out));
}

void fuzz_use_profile(struct profile *profile, const struct script_details *details,
		      size_t selector)
{
	constexpr size_t FIRST_EXPORT_CHOICE = 4;
	AUTO_STACK_WEIGHTS struct stack_weights weights = {
		.event = selector / 16 % MAX(profile->events.count, 1)
	};
	size_t choice = selector % (FIRST_EXPORT_CHOICE + export_format_count);
	FILE *out = fuzz_open_null_stream();

	abort_if_invalid(profile);
	stack_weights_add(&weights, profile);
	if (!profile->events.count || choice == 0) {
		info_print(out, profile);
		info_print_json(out, profile);
		error_free(filter_apply(&(struct filter){ .time = "10%-90%",
							  .focus = "a",
							  .exclude_dependent = true },
					profile, nullptr));
	} else if (choice == 1) {
		script_write(
			out, profile, details,
			&(struct script_options){ .fields = { .enabled_mask = details->fields },
						  .max_stack = UINT64_MAX,
						  .header = true });
	} else if (choice == 2) {
		print_reports(profile, &weights, out);
	} else if (choice == 3) {
		merge_twice(profile);
	} else {
		export_profile(&export_formats[choice - FIRST_EXPORT_CHOICE], profile, &weights,
			       out);
	}
	fclose(out);
}

void fuzz_run_reader(import_fn *import, const void *data, size_t size)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	struct error *warning = nullptr;
	struct error *error = import((struct import_input){ data, size, size }, profile, &warning);

	if (!error)
		fuzz_use_profile(profile, &(struct script_details){ .fields = UINT32_MAX }, size);
	error_free(error);
	error_free(warning);
}
