/* Imports perf.data through the same decoder and session that a live recording uses. */
#include <inttypes.h>

#include "image/recorded_locator.h"
#include "import/importer.h"
#include "perf/event_names.h"
#include "perf_data/header.h"
#include "session/profile_event.h"
#include "session/session.h"

struct perf_data_importer {
	const struct import_options *options;
	struct profile *profile;
	struct perf_data_header header;
	struct recorded_locator locator;
	struct session *session;
	/* The row count of the profile before the event that is being committed. */
	size_t previous_row_count;

	/* The attr of the record that is being decoded. */
	const struct event_attr *current_attr;
	uint64_t lost_record_count;
	bool has_exact_loss_counts;
};

/*
 * Returns the recording's architecture. A stream from an old perf, or a file from a perf that was
 * killed, has no architecture feature, so the sampled register mask identifies it instead.
 */
static const struct arch *detect_arch(const struct perf_data_header *header)
{
	bool is_big_endian = header->needs_byte_swap != HOST_IS_BIG_ENDIAN;

	if (header->arch)
		return arch_find_by_name(header->arch);
	vec_foreach(event, &header->events) {
		uint64_t register_mask = event->attr.user_register_mask;

		if (register_mask)
			return arch_find_by_register_mask(register_mask, is_big_endian);
	}
	return &arch_unknown;
}

/*
 * Handles PERF_RECORD_LOST_SAMPLES. A PMU reports its dropped samples with this record. Newer perf
 * versions also append one for each event, with its PERF_FORMAT_LOST count, which is more exact
 * than PERF_RECORD_LOST because that count includes mapping records.
 */
static void count_lost_samples(struct perf_data_importer *importer, uint64_t lost_count)
{
	const struct event_attr *attr = importer->current_attr;
	uint64_t *stats = importer->profile->stats;
	bool is_exact = attr->read_format & PERF_FORMAT_LOST;
	bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;

	if (is_exact)
		importer->has_exact_loss_counts = true;
	if (is_dummy)
		stats[RECORDING_STAT_LOST_MAPPING_RECORDS] += lost_count;
	else if (is_exact)
		stats[RECORDING_STAT_LOST_RING_FULL] += lost_count;
	else
		stats[RECORDING_STAT_LOST_HARDWARE] += lost_count;
}

/*
 * Handles PERF_RECORD_LOST. The kernel emits it once the ring buffer has free space again, so the
 * loss lies between the previous sample and `event`.
 */
static void count_lost_records(struct perf_data_importer *importer,
			       const struct session_event *event)
{
	const struct sample_table *samples = &importer->profile->samples;
	struct loss_interval loss = { event->timestamp_ns, event->timestamp_ns };

	if (samples->row_count)
		loss.start_ns = MIN(samples->timestamp_ns[samples->row_count - 1], loss.end_ns);
	importer->lost_record_count += event->lost_count;
	vec_push(&importer->profile->losses, loss);
}

/* Handles the events that concern only the importer, and returns false for them. */
static bool filter_event(void *context, const struct session_event *event)
{
	struct perf_data_importer *importer = context;

	if (event->type == SESSION_EVENT_LOST_RECORDS) {
		count_lost_records(importer, event);
		return false;
	}
	if (event->type == SESSION_EVENT_LOST_SAMPLES) {
		count_lost_samples(importer, event->lost_count);
		return false;
	}
	if (event->type == SESSION_EVENT_MMAP &&
	    recorded_locator_handle_kernel_mmap(&importer->locator, &event->mmap))
		return false;
	importer->locator.event_timestamp_ns = event->timestamp_ns;
	importer->previous_row_count = importer->profile->samples.row_count;
	return true;
}

static void notify_row_observer(void *context, const struct session_event *event, const void *,
				const struct unwind_summary *)
{
	const struct perf_data_importer *importer = context;
	const struct row_observer *observer = &importer->options->observer;

	if (observer->observe &&
	    importer->profile->samples.row_count > importer->previous_row_count)
		observer->observe(observer->context, &importer->header, event);
}

static void finish_round(void *context)
{
	struct perf_data_importer *importer = context;

	session_finish_round(importer->session);
}

static size_t count_stack_nodes(void *context)
{
	const struct perf_data_importer *importer = context;

	return importer->profile->nodes.count;
}

/* Returns whether a record that perf itself wrote can add to the header of a stream. */
static bool may_change_header(uint32_t type)
{
	return type != RECORD_FINISHED_ROUND && type != RECORD_COMPRESSED &&
	       type != RECORD_COMPRESSED2;
}

static void handle_record(void *context, const struct perf_data_record *input)
{
	struct perf_data_importer *importer = context;
	uint64_t *stats = importer->profile->stats;
	uint32_t type = input->record.type;
	bool is_sample = type == PERF_RECORD_SAMPLE;

	if (unlikely(!type || type > RECORD_KERNEL_LAST)) {
		if (type < RECORD_ATTR || type > RECORD_USER_LAST)
			stats[RECORDING_STAT_UNKNOWN_RECORDS]++;
		/* Queued events must be committed with the header as it was at their position. */
		if (may_change_header(type))
			session_finish_round(importer->session);
		return;
	}
	/* A stream delivers its header as records, so the architecture may be known only now. */
	if (unlikely(!is_sample || !importer->profile->samples.row_count))
		session_set_arch(importer->session, detect_arch(&importer->header));
	importer->current_attr = input->attr;

	struct decoder *decoder = session_begin_record(importer->session, nullptr);
	if (input->attr && decoder_process_record(decoder, input->attr, input->record))
		return;
	stats[is_sample ? RECORDING_STAT_LOST_CORRUPT : RECORDING_STAT_LOST_MAPPING_RECORDS]++;
}

/* Returns the name of an event that has none in the header. The caller frees it. */
static char *format_default_event_name(const struct event_attr *attr)
{
	const struct generic_event *generic_event =
		generic_event_find_by_config(attr->type, attr->config);

	if (generic_event)
		return xstrdup(generic_event->name);
	return xasprintf("%" PRIu32 "/0x%" PRIx64 "/", attr->type, attr->config);
}

static void add_events(struct profile *profile, const struct perf_data_header *header)
{
	vec_foreach(event, &header->events) {
		AUTO_FREE char *default_name = format_default_event_name(&event->attr);
		const char *name = event->name ?: default_name;

		profile_add_event(profile, profile_event_from_attr(&event->attr, name));
	}
}

static void set_header_fields(struct profile *profile, const struct perf_data_header *header)
{
	AUTO_FREE char *source =
		xasprintf("perf%s%s", header->version ? " " : "", header->version ?: "");
	const char *values[HEADER_FIELD_COUNT] = {
		[HEADER_ARCH] = header->arch ?: detect_arch(header)->name,
		[HEADER_HOST] = header->host,
		[HEADER_KERNEL] = header->kernel_release,
		[HEADER_COMMAND] = header->command,
		[HEADER_SOURCE] = source,
	};

	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++)
		profile->header[field] = profile_intern_string(profile, values[field] ?: "");
}

static void set_time_range(struct profile *profile, const struct perf_data_header *header)
{
	const struct sample_table *samples = &profile->samples;

	if (samples->row_count) {
		uint64_t first_ns = samples->timestamp_ns[0];
		uint64_t last_ns = samples->timestamp_ns[samples->row_count - 1];

		profile->start_timestamp_ns = first_ns;
		profile->end_timestamp_ns = MAX(first_ns, last_ns);
	}
	if (header->reference_realtime_ns)
		profile->start_realtime_ns = header->reference_realtime_ns +
					     profile->start_timestamp_ns -
					     header->reference_timestamp_ns;
}

static void finish_profile(struct perf_data_importer *importer)
{
	const struct perf_data_header *header = &importer->header;
	struct profile *profile = importer->profile;

	set_header_fields(profile, header);
	add_events(profile, header);
	/* An observer's data is indexed by row, so the rows must keep their order. */
	if (!importer->options->observer.observe)
		profile_sort_samples(profile);
	set_time_range(profile, header);
	profile->stats[RECORDING_STAT_UNKNOWN_FEATURES] = header->unknown_feature_count;
	if (!importer->has_exact_loss_counts)
		profile->stats[RECORDING_STAT_LOST_RING_FULL] = importer->lost_record_count;
}

static struct error *import_records(struct perf_data_importer *importer,
				    struct perf_data_source source, struct error **ret_warning)
{
	const struct import_options *options = importer->options;
	struct perf_data_handler handler = {
		.handle_record = handle_record,
		.release_records = finish_round,
		.count_stack_nodes = count_stack_nodes,
		.context = importer,
		.in_time_order = true,
	};

	importer->session = session_create(&(struct session_options){
		.profile = importer->profile,
		.arch = &arch_unknown,
		.locator = recorded_locator_get_callbacks(&importer->locator),
		.hooks = { .filter_event = filter_event,
			   .handle_committed_event = notify_row_observer,
			   .context = importer },
		.output = { .mode = OUTPUT_MODE_SYMBOLIZE,
			    .detail = options->detail,
			    .use_debuginfod = true },
		.event_index_by_id = &importer->header.event_index_by_id,
		.separate_deferred_callchains = options->separate_deferred_callchains,
		.leaves_only = options->leaves_only,
	});
	session_set_parallel(importer->session, true);

	struct error *error = perf_data_read(source, &importer->header, handler, ret_warning);

	session_submit_new_locations(importer->session);
	finish_profile(importer);
	/* Only writing a file can fail. */
	error_free(session_close(importer->session));
	return error;
}

struct error *perf_data_import(struct perf_data_source source, const struct import_options *options,
			       struct profile *profile, struct error **ret_warning)
{
	struct perf_data_importer importer = {
		.options = options,
		.profile = profile,
	};
	const struct recorded_search_paths paths = {
		.symfs = options->symfs,
		.archive = options->archive,
		.kallsyms = options->kallsyms,
		.image_path = options->image_path,
	};
	struct error *error =
		recorded_locator_open(&importer.locator, &importer.header, source.fd, &paths);

	if (!error)
		error = import_records(&importer, source, ret_warning);
	recorded_locator_close(&importer.locator);
	perf_data_header_free(&importer.header);
	return error;
}
