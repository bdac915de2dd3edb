/* Writes perf.data with unwound callchains, in the host's byte order. */
#include <inttypes.h>
#include <limits.h>
#include <time.h>

#include "analysis/sample_times.h"
#include "base/map.h"
#include "base/string.h"
#include "export/addresses.h"
#include "export/exporter.h"
#include "export/vmlinux_layout.h"
#include "perf/abi.h"
#include "perf/event_names.h"
#include "perf_data/header.h"

/* The size of a record must fit in 16 bits. */
constexpr uint16_t MAX_CALLCHAIN_LENGTH = 8000;
constexpr size_t BUILD_ID_FIELD_SIZE = 20;
constexpr uint64_t MAX_SAMPLE_COUNT = BIT(28);
/*
 * The synthetic range of the kernel's image, whose reference function is in the middle. It is above
 * the ranges of single kernel functions.
 */
constexpr uint64_t VMLINUX_SIZE = BIT(36);
constexpr uint64_t VMLINUX_BASE_ADDRESS = EXPORT_KERNEL_BASE_ADDRESS + BIT(56);
constexpr uint64_t VMLINUX_REFERENCE_ADDRESS = VMLINUX_BASE_ADDRESS + VMLINUX_SIZE / 2;

struct extent {
	uint64_t offset, size;
};

struct perf_data_writer {
	const struct export_request *request;
	const struct profile *profile;
	struct perf_event_attr attr;
	/* nullptr in the first pass, which only computes the size of the records. */
	FILE *out;
	uint64_t flushed_size;
	byte_vec bytes; /* the output since the last flush */
	/* The (pid, image) pairs that have an MMAP record. */
	struct map mapped_images;
	/* For each tid, the index of the profile thread in its latest COMM record. */
	struct map thread_by_tid;
	struct vmlinux_layout vmlinux;
	/* The ids of the functions that have a KSYMBOL record. */
	struct map registered_functions;
	u64_vec callchain;
};

#define APPEND_VALUE(writer, type, ...)                                \
	({                                                             \
		type value_ = __VA_ARGS__;                             \
		vec_append(&(writer)->bytes, &value_, sizeof(value_)); \
	})

static void flush_bytes(struct perf_data_writer *writer)
{
	if (writer->out)
		fwrite_unlocked(writer->bytes.items, 1, writer->bytes.count, writer->out);
	writer->flushed_size += writer->bytes.count;
	writer->bytes.count = 0;
}

/*
 * Appends `text` with NUL padding, and returns the padded size. The text is escaped because perf
 * prints names verbatim.
 */
static size_t append_padded_string(struct perf_data_writer *writer, const char *text)
{
	AUTO_FREE char *printable = string_make_printable(text);
	size_t start_offset = writer->bytes.count;
	size_t length = MIN(strlen(printable), PATH_MAX - 1);

	vec_append(&writer->bytes, printable, length);
	vec_grow_zeroed(&writer->bytes, start_offset + ALIGN_UP(length + 1, sizeof(uint64_t)));
	return writer->bytes.count - start_offset;
}

static size_t start_record(struct perf_data_writer *writer, uint32_t type, uint16_t misc)
{
	APPEND_VALUE(writer, struct perf_event_header, { .type = type, .misc = misc });
	return writer->bytes.count - RECORD_HEADER_SIZE;
}

static void end_record(struct perf_data_writer *writer, size_t start_offset)
{
	uint16_t size = writer->bytes.count - start_offset;

	memcpy(writer->bytes.items + start_offset + offsetof(struct perf_event_header, size), &size,
	       sizeof(size));
}

static void append_pid_and_tid(struct perf_data_writer *writer, uint32_t pid, uint32_t tid)
{
	APPEND_VALUE(writer, uint32_t, pid);
	APPEND_VALUE(writer, uint32_t, tid);
}

static void append_mmap_record(struct perf_data_writer *writer, uint32_t pid, struct extent range,
			       uint64_t offset, const char *path)
{
	size_t start_offset =
		start_record(writer, PERF_RECORD_MMAP,
			     pid == NO_ID ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

	append_pid_and_tid(writer, pid, pid);
	APPEND_VALUE(writer, struct extent, range);
	APPEND_VALUE(writer, uint64_t, offset);
	append_padded_string(writer, path);
	end_record(writer, start_offset);
}

/*
 * Appends the kernel's MMAP record. perf relocates its kernel symbols to the given address of one
 * reference symbol, as it does for KASLR.
 */
static void append_kernel_mmap_record(struct perf_data_writer *writer)
{
	const struct function *reference = writer->vmlinux.reference;

	if (!reference)
		return;

	AUTO_FREE char *name =
		xasprintf("[kernel.kallsyms]%s",
			  string_table_get(&writer->profile->symbols->strings, reference->name));

	append_mmap_record(writer, NO_ID, (struct extent){ VMLINUX_BASE_ADDRESS, VMLINUX_SIZE },
			   VMLINUX_REFERENCE_ADDRESS, name);
}

/* Appends a KSYMBOL record, which names the function's synthetic range, at its first use. */
static void synthesize_ksymbol_record(struct perf_data_writer *writer, uint32_t function_id)
{
	const struct profile_symbols *symbols = writer->profile->symbols;
	const struct function *function = &symbols->functions.items[function_id];

	if (function->status != SYMBOL_STATUS_NAMED ||
	    map_contains(&writer->registered_functions, function_id))
		return;
	map_add_key(&writer->registered_functions, function_id);

	size_t start_offset = start_record(writer, PERF_RECORD_KSYMBOL, PERF_RECORD_MISC_KERNEL);
	APPEND_VALUE(writer, uint64_t, export_get_kernel_function_base(function_id));
	APPEND_VALUE(writer, uint32_t, EXPORT_KERNEL_FUNCTION_SIZE);
	APPEND_VALUE(writer, uint16_t, PERF_RECORD_KSYMBOL_TYPE_OOL);
	APPEND_VALUE(writer, uint16_t, 0); /* flags */
	append_padded_string(writer, string_table_get(&symbols->strings, function->name));
	end_record(writer, start_offset);
}

/* Returns an address for the kernel location `location_id` that perf can symbolize. */
static uint64_t map_kernel_location(struct perf_data_writer *writer, uint32_t location_id)
{
	const struct profile *profile = writer->profile;
	uint32_t function_id =
		profile_symbols_get_containing_function(profile->symbols, location_id) -
		profile->symbols->functions.items;

	if (map_contains(&writer->vmlinux.function_ids, function_id))
		return VMLINUX_REFERENCE_ADDRESS - writer->vmlinux.reference->start +
		       location_get_lookup_offset(&profile->locations.items[location_id]);
	synthesize_ksymbol_record(writer, function_id);
	return export_get_address(profile, location_id);
}

/* Appends an MMAP record the first time that process `pid` uses image `id`. */
static void synthesize_mmap_record(struct perf_data_writer *writer, uint32_t pid, uint32_t id)
{
	const struct profile_image *image = &writer->profile->images.items[id];
	uint64_t base = export_get_image_base(writer->profile, id);

	if (map_contains(&writer->mapped_images, bits_pack_u32_pair(pid, id)))
		return;
	map_add_key(&writer->mapped_images, bits_pack_u32_pair(pid, id));
	if (image->kind == IMAGE_ELF)
		append_mmap_record(writer, pid, (struct extent){ base, EXPORT_IMAGE_SIZE }, 0,
				   image->path);
	else if (image->kind == IMAGE_JIT)
		append_mmap_record(writer, pid, (struct extent){ 0, BIT(56) }, 0, "//anon");
}

/* Appends a COMM record unless the latest one for the tid describes the same profile thread. */
static void synthesize_comm_record(struct perf_data_writer *writer, struct profile_thread thread,
				   uint32_t id)
{
	if (map_get_id(&writer->thread_by_tid, thread.tid) == id)
		return;
	map_put_id(&writer->thread_by_tid, thread.tid, id);

	size_t start_offset = start_record(writer, PERF_RECORD_COMM, PERF_RECORD_MISC_USER);
	append_pid_and_tid(writer, thread.pid, thread.tid);
	append_padded_string(writer, thread.comm);
	end_record(writer, start_offset);
}

static void build_callchain(struct perf_data_writer *writer, uint32_t pid, uint32_t stack)
{
	const struct profile *profile = writer->profile;
	uint64_t context = 0;
	uint32_t previous_image = 0;

	writer->callchain.count = 0;
	for (; !stack_is_root(stack) && writer->callchain.count < MAX_CALLCHAIN_LENGTH;
	     stack = profile->nodes.items[stack].parent) {
		uint32_t location_id = profile->nodes.items[stack].location;
		const struct location *location = &profile->locations.items[location_id];
		bool is_kernel = profile->images.items[location->image].kind == IMAGE_KERNEL;
		uint64_t address = is_kernel ? map_kernel_location(writer, location_id)
					     : export_get_address(profile, location_id);
		uint64_t frame_context = is_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (!context || (location->image && frame_context != context)) {
			context = frame_context;
			vec_push(&writer->callchain, context);
		}
		if (location->image != previous_image) {
			previous_image = location->image;
			synthesize_mmap_record(writer, pid, location->image);
		}
		/* perf discards a callchain that contains an unknown context marker. */
		vec_push(&writer->callchain, address < PERF_CONTEXT_MAX ? address : 0);
	}
}

/* Appends one SAMPLE record for each sample of `row`, and divides the weight among them. */
static void write_row_samples(struct perf_data_writer *writer, size_t row,
			      struct sample_totals totals)
{
	const struct sample_table *samples = &writer->profile->samples;
	struct profile_thread thread = writer->profile->threads.items[samples->thread[row]];
	const u64_vec *callchain = &writer->callchain;

	thread.tid = thread.tid == NO_ID ? samples->thread[row] + 1 : thread.tid;
	thread.pid = thread.pid == NO_ID ? thread.tid : thread.pid;
	synthesize_comm_record(writer, thread, samples->thread[row]);
	build_callchain(writer, thread.pid, samples->stack[row]);

	bool is_kernel = callchain->count && callchain->items[0] == PERF_CONTEXT_KERNEL;
	struct sample_times times = sample_times_from_row(writer->profile, row);

	for (uint64_t index = 0; totals.sample_count; index++, totals.sample_count--) {
		uint64_t period = totals.weight / totals.sample_count;
		size_t start_offset =
			start_record(writer, PERF_RECORD_SAMPLE,
				     is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

		APPEND_VALUE(writer, uint64_t, callchain->count ? callchain->items[1] : 0);
		append_pid_and_tid(writer, thread.pid, thread.tid);
		APPEND_VALUE(writer, uint64_t, sample_times_get_timestamp(&times, index));
		APPEND_VALUE(writer, uint32_t, samples->cpu[row] == NO_ID ? 0 : samples->cpu[row]);
		APPEND_VALUE(writer, uint32_t, 0); /* reserved */
		APPEND_VALUE(writer, uint64_t, period);
		APPEND_VALUE(writer, uint64_t, callchain->count);
		vec_append(&writer->bytes, callchain->items, callchain->count * sizeof(uint64_t));
		end_record(writer, start_offset);
		flush_bytes(writer);
		totals.weight -= period;
	}
}

/* Writes the data section, and returns its size. */
static uint64_t write_records(struct perf_data_writer *writer)
{
	const struct sample_table *samples = &writer->profile->samples;

	writer->flushed_size = 0;
	append_kernel_mmap_record(writer);
	for (size_t row = 0; row < samples->row_count; row++) {
		struct sample_totals totals =
			stack_weights_get_row_totals(writer->request->weights, samples, row);

		if (totals.sample_count)
			write_row_samples(writer, row, totals);
	}
	flush_bytes(writer);
	map_free(&writer->mapped_images);
	map_free(&writer->thread_by_tid);
	map_free(&writer->registered_functions);
	return writer->flushed_size;
}

static void append_sized_string(struct perf_data_writer *writer, const char *text)
{
	size_t size_offset = writer->bytes.count;

	APPEND_VALUE(writer, uint32_t, 0);

	uint32_t size = append_padded_string(writer, text);
	memcpy(writer->bytes.items + size_offset, &size, sizeof(size));
}

static void append_build_ids(struct perf_data_writer *writer)
{
	vec_foreach(image, &writer->profile->images) {
		if (!image->build_id.size)
			continue;

		size_t start_offset =
			start_record(writer, 0,
				     MISC_BUILD_ID_HAS_SIZE |
					     (image->kind == IMAGE_KERNEL ? PERF_RECORD_MISC_KERNEL
									  : PERF_RECORD_MISC_USER));
		uint8_t size[sizeof(uint32_t)] = { MIN(image->build_id.size, BUILD_ID_FIELD_SIZE) };

		APPEND_VALUE(writer, uint32_t, NO_ID); /* the host, not a guest */
		vec_append(&writer->bytes, image->build_id.bytes, BUILD_ID_FIELD_SIZE);
		vec_append(&writer->bytes, size, sizeof(size));
		append_padded_string(writer, image->path);
		end_record(writer, start_offset);
	}
}

static void append_hostname(struct perf_data_writer *writer)
{
	append_sized_string(writer, writer->profile->header[HEADER_HOST]);
}

static void append_kernel_release(struct perf_data_writer *writer)
{
	append_sized_string(writer, writer->profile->header[HEADER_KERNEL]);
}

static void append_arch(struct perf_data_writer *writer)
{
	append_sized_string(writer, writer->profile->header[HEADER_ARCH]);
}

static void append_command_line(struct perf_data_writer *writer)
{
	APPEND_VALUE(writer, uint32_t, 1); /* the number of words */
	append_sized_string(writer, writer->profile->header[HEADER_COMMAND]);
}

static void append_event_description(struct perf_data_writer *writer)
{
	APPEND_VALUE(writer, uint32_t, 1); /* the number of events */
	APPEND_VALUE(writer, uint32_t, sizeof(writer->attr));
	APPEND_VALUE(writer, struct perf_event_attr, writer->attr);
	APPEND_VALUE(writer, uint32_t,
		     1); /* the number of ids; perf ignores the name of an event without one */
	append_sized_string(writer, export_get_event(writer->request)->name);
	APPEND_VALUE(writer, uint64_t, 1);
}

/*
 * Records the real time of the samples, so that a reader can reject a newer binary without a build
 * id.
 */
static void append_clock_data(struct perf_data_writer *writer)
{
	constexpr uint32_t CLOCK_DATA_VERSION = 1;

	APPEND_VALUE(writer, uint32_t, CLOCK_DATA_VERSION);
	APPEND_VALUE(writer, uint32_t, CLOCK_MONOTONIC);
	APPEND_VALUE(writer, uint64_t, writer->profile->start_realtime_ns);
	APPEND_VALUE(writer, uint64_t, writer->profile->start_timestamp_ns);
}

static const struct {
	unsigned bit;
	void (*append)(struct perf_data_writer *writer);
} features[] = {
	{ FEATURE_BUILD_ID, append_build_ids },
	{ FEATURE_HOST, append_hostname },
	{ FEATURE_KERNEL, append_kernel_release },
	{ FEATURE_ARCH, append_arch },
	{ FEATURE_COMMAND, append_command_line },
	{ FEATURE_EVENT_NAMES, append_event_description },
	{ FEATURE_CLOCK, append_clock_data },
};

static void write_features(struct perf_data_writer *writer, uint64_t file_offset)
{
	struct extent sections[ARRAY_SIZE(features)];

	vec_grow_zeroed(&writer->bytes, sizeof(sections));
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		size_t start_offset = writer->bytes.count;

		features[i].append(writer);
		sections[i] = (struct extent){ file_offset + start_offset,
					       writer->bytes.count - start_offset };
	}
	memcpy(writer->bytes.items, sections, sizeof(sections));
	flush_bytes(writer);
}

/* Writes the file header and the attribute section, and returns their size. */
static uint64_t write_header(struct perf_data_writer *writer, uint64_t records_size)
{
	struct {
		uint64_t magic, size, attr_size;
		struct extent attrs, records, unused;
		uint64_t features[4];
		/* The header ends here. The sections that it points to follow. */
		struct perf_event_attr attr;
		struct extent ids;
		uint64_t id;
	} header = { .magic = PERF_DATA_MAGIC,
		     .size = offsetof(typeof(header), attr),
		     .attr_size = sizeof(header.attr) + sizeof(header.ids),
		     .records = { sizeof(header), records_size },
		     .attr = writer->attr,
		     .ids = { offsetof(typeof(header), id), sizeof(header.id) },
		     .id = 1 };

	header.attrs = (struct extent){ header.size, header.attr_size };
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		header.features[0] |= BIT(features[i].bit);
	fwrite(&header, sizeof(header), 1, writer->out);
	return sizeof(header);
}

static struct perf_event_attr create_event_attr(const struct profile_event *event)
{
	AUTO_FREE char *name = xstrndup(event->name, strcspn(event->name, ":"));
	const struct generic_event *generic = generic_event_find_by_name(
		event->flags & PROFILE_EVENT_FLAG_TIME ? "cpu-clock" : name);

	return (struct perf_event_attr){
		.type = generic ? generic->type : PERF_TYPE_RAW,
		.size = sizeof(struct perf_event_attr),
		.config = generic ? generic->config : 0,
		.sample_period = event->period ?: 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.sample_max_stack = MAX_CALLCHAIN_LENGTH,
	};
}

struct error *export_write_perf_data(const struct export_request *request, FILE *out)
{
	struct perf_data_writer writer = { .request = request,
					   .profile = request->profile,
					   .attr = create_event_attr(export_get_event(request)) };

	if (request->weights->total.sample_count > MAX_SAMPLE_COUNT)
		return error_create(
			"perf.data needs a record for each sample: the limit is %" PRIu64
			" samples, and the profile has %" PRIu64,
			MAX_SAMPLE_COUNT, request->weights->total.sample_count);

	writer.vmlinux = vmlinux_layout_create(request->profile);

	/* The header holds the size of the records, and `out` may be a pipe, so make two passes. */
	uint64_t records_size = write_records(&writer);
	writer.out = out;

	uint64_t header_size = write_header(&writer, records_size);
	write_records(&writer);
	write_features(&writer, header_size + records_size);
	vec_free(&writer.bytes);
	vec_free(&writer.callchain);
	vmlinux_layout_free(&writer.vmlinux);
	return nullptr;
}
