/* The batch loop of the processing thread, and the session hooks of a live recording. */
#include "record/processing_thread.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/queue.h"
#include "base/thread_pool.h"
#include "capture/bpf_sample.h"
#include "capture/remote_sampler.h"
#include "capture/stack_size_feedback.h"
#include "image/live_locator.h"
#include "perf/ordered_events.h"
#include "record/synthesize.h"
#include "session/session.h"

constexpr uint64_t FLUSH_INTERVAL_NS = 500 * NS_PER_MS;
constexpr size_t MAX_BACKLOG_BYTES = 256 * MIB;
/* Parallel unwinding costs extra CPU time, so it starts only when this much input is unread. */
constexpr size_t MIN_PARALLEL_QUEUED_BYTES = 16 * MIB;
/* Reusing batches saves page faults, but the memory of a burst should be released. */
constexpr size_t MAX_REUSED_BATCH_BYTES = 8 * MIB;
constexpr size_t MAX_FREE_BATCH_COUNT = 4;
constexpr int DESCRIPTORS_PER_IMAGE = 4;

struct processing_thread {
	struct processing_options options;
	pthread_t thread;
	struct session *session;
	struct queue full_batches, free_batches;
	/*
	 * The bytes in `full_batches`, and those in `full_batches` and `pending_batches` together.
	 */
	atomic_size_t queued_bytes, backlog_bytes;

	/* Only the processing thread uses the members below. */
	struct decoder *preload_decoder;
	struct ordered_events ordered_events;
	/* The batches that still have entries in `ordered_events`. */
	VEC(struct batch *) pending_batches;
	/* The set of pids that the session has requested since the last poll_processes(). */
	struct map stale_pids;
	struct remote_sampler remote_sampler;
	uint64_t last_flush_ns, drained_until_ns;
	bool was_descriptor_warning_printed;
};

static void preload_event(void *context, const struct session_event *event)
{
	struct processing_thread *processing = context;

	remote_sampler_observe_event(&processing->remote_sampler, event);
	session_preload_mapping(processing->session, event);
	perf_map_setup_handle_mmap(processing->options.perf_map_setup, event);
}

static void handle_committed_event(void *context, const struct session_event *event,
				   const void *record, const struct unwind_summary *summary)
{
	const struct processing_thread *processing = context;
	const struct processing_options *options = &processing->options;
	const struct batch_entry *entry = record;

	if (event->type == SESSION_EVENT_SAMPLE) {
		if (entry->kind == BATCH_ENTRY_BPF_SAMPLE)
			stack_size_feedback_report_bpf_sample(
				options->stack_size_feedback, entry->event_index,
				batch_entry_get_payload(entry), summary);
	} else if (event->type == SESSION_EVENT_FORK) {
		perf_map_setup_handle_fork(options->perf_map_setup, event);
	} else if (event->type == SESSION_EVENT_EXIT) {
		perf_map_setup_handle_exit(options->perf_map_setup, event);
	}
}

static void request_mappings(void *context, uint32_t pid)
{
	struct processing_thread *processing = context;

	map_add_key(&processing->stale_pids, pid);
}

static void observe_samples(void *context, const struct profile *profile)
{
	const struct processing_thread *processing = context;
	const struct sample_observer *observer = &processing->options.observer;

	if (observer->observe)
		observer->observe(observer->context, profile);
}

/* Passes the events of `entry` to the sink of `decoder`. */
static void decode_entry(struct processing_thread *processing, struct decoder *decoder,
			 const struct batch_entry *entry)
{
	const void *payload = batch_entry_get_payload(entry);

	if (entry->kind == BATCH_ENTRY_PERF_RECORD) {
		const struct event_attr *attr =
			capture_get_attr(processing->options.capture, entry->event_index);

		if (!decoder_process_record(decoder, attr, perf_record_from_header(payload, false)))
			processing->options.profile->stats[RECORDING_STAT_LOST_CORRUPT]++;
	} else if (entry->kind == BATCH_ENTRY_BPF_SAMPLE) {
		bpf_sample_decode(decoder, payload, entry->event_index);
	} else {
		struct session_event event = batch_entry_get_event(entry);

		decoder->sink.handle(decoder->sink.context, &event);
	}
}

static void deliver_record(void *context, const void *entry)
{
	struct processing_thread *processing = context;

	decode_entry(processing, session_begin_record(processing->session, entry), entry);
}

/* Handles a mapping or context switch in `entry` at once, and returns the timestamp of `entry`. */
static uint64_t preload_entry(struct processing_thread *processing, const struct batch_entry *entry)
{
	const void *payload = batch_entry_get_payload(entry);

	if (entry->kind == BATCH_ENTRY_BPF_SAMPLE)
		return ((const struct bpf_sample *)payload)->timestamp_ns;
	if (entry->kind == BATCH_ENTRY_SESSION_EVENT) {
		decode_entry(processing, processing->preload_decoder, entry);
		return ((const struct session_event *)payload)->timestamp_ns;
	}

	struct perf_record record = perf_record_from_header(payload, false);
	if (record.type == PERF_RECORD_MMAP2 || record.type == PERF_RECORD_SWITCH ||
	    record.type == PERF_RECORD_SWITCH_CPU_WIDE)
		decode_entry(processing, processing->preload_decoder, entry);
	return perf_record_get_timestamp(
		capture_get_attr(processing->options.capture, entry->event_index), &record);
}

/* Adds the counts of `batch` to the profile. A loss is known only to lie between two drains. */
static void add_batch_stats(struct processing_thread *processing, const struct batch *batch)
{
	struct profile *profile = processing->options.profile;
	uint64_t end_ns = MIN(batch->complete_until_ns, clock_get_monotonic_ns());
	uint64_t start_ns = MIN(processing->drained_until_ns, end_ns);

	for (size_t stat = 0; stat < RECORDING_STAT_COUNT; stat++)
		profile->stats[stat] += batch->stats[stat];
	if (batch->stats[RECORDING_STAT_LOST_RING_FULL] ||
	    batch->stats[RECORDING_STAT_LOST_STALLED] || batch->stats[RECORDING_STAT_LOST_BACKLOG])
		vec_push(&profile->losses, (struct loss_interval){ start_ns, end_ns });
	processing->drained_until_ns = MAX(processing->drained_until_ns, end_ns);
}

static void enqueue_batch(struct processing_thread *processing, struct batch *batch)
{
	for (size_t offset = 0; offset < batch->entries.count;) {
		const struct batch_entry *entry =
			(const struct batch_entry *)(batch->entries.items + offset);
		uint64_t timestamp_ns = preload_entry(processing, entry);

		ordered_events_add(&processing->ordered_events, timestamp_ns, entry);
		batch->max_timestamp_ns = MAX(batch->max_timestamp_ns, timestamp_ns);
		offset += sizeof(*entry) + entry->size;
	}
	vec_push(&processing->pending_batches, batch);
	add_batch_stats(processing, batch);
}

static void recycle_batch(struct processing_thread *processing, struct batch *batch)
{
	atomic_fetch_sub(&processing->backlog_bytes, batch->entries.count);
	if (batch->entries.capacity <= MAX_REUSED_BATCH_BYTES &&
	    queue_get_length(&processing->free_batches) < MAX_FREE_BATCH_COUNT)
		queue_push(&processing->free_batches, batch);
	else
		batch_destroy(batch);
}

/* Commits the records up to `end_ns`, and recycles the batches that have no later ones. */
static void deliver_records_until(struct processing_thread *processing, uint64_t end_ns)
{
	bool is_behind = atomic_load(&processing->queued_bytes) >= MIN_PARALLEL_QUEUED_BYTES;
	size_t pending_count = 0;

	session_set_parallel(processing->session, is_behind);
	ordered_events_flush(&processing->ordered_events, end_ns, deliver_record, processing);
	session_finish_round(processing->session);
	vec_foreach(batch, &processing->pending_batches) {
		if ((*batch)->max_timestamp_ns > end_ns)
			processing->pending_batches.items[pending_count++] = *batch;
		else
			recycle_batch(processing, *batch);
	}
	processing->pending_batches.count = pending_count;
}

/* Answers the session's requests from /proc, as records that are ordered with the others. */
static void poll_processes(struct processing_thread *processing)
{
	if (!processing->stale_pids.count)
		return;

	struct batch *batch = processing_thread_acquire_batch(processing);
	map_foreach(entry, &processing->stale_pids)
		synthesize_process_events(entry->key, clock_get_monotonic_ns(), batch);
	map_free(&processing->stale_pids);
	atomic_fetch_add(&processing->backlog_bytes, batch->entries.count);
	enqueue_batch(processing, batch);
}

static void poll_blocked_threads(struct processing_thread *processing, uint64_t deadline_ns)
{
	struct batch *batch = processing_thread_acquire_batch(processing);

	remote_sampler_poll(&processing->remote_sampler, deadline_ns, EVENT_INDEX_BLOCKED, batch);
	atomic_fetch_add(&processing->backlog_bytes, batch->entries.count);
	enqueue_batch(processing, batch);
}

static void warn_if_out_of_descriptors(struct processing_thread *processing)
{
	if (processing->was_descriptor_warning_printed ||
	    file_has_spare_descriptors(DESCRIPTORS_PER_IMAGE))
		return;
	processing->was_descriptor_warning_printed = true;
	log_info("out of file descriptors, so further binaries will be missing; "
		 "raise the limit with `ulimit -n`");
}

static void run_perf_map_requests(void *requests)
{
	perf_map_requests_run(requests);
}

/*
 * Has the perf maps of JVMs written before the last symbolization of the current file. An attach
 * can block for seconds, during which no sample would be unwound, so the output thread performs it.
 */
static void request_perf_maps(struct processing_thread *processing)
{
	struct perf_map_setup *setup = processing->options.perf_map_setup;

	perf_map_setup_print_remedies(setup);
	output_thread_submit_callback(session_get_output_thread(processing->session),
				      run_perf_map_requests, perf_map_setup_create_requests(setup));
}

static void flush_samples(struct processing_thread *processing, uint64_t end_ns)
{
	warn_if_out_of_descriptors(processing);
	processing->last_flush_ns = end_ns;
	session_flush(processing->session, end_ns);
}

static void end_interval(struct processing_thread *processing, uint64_t end_ns)
{
	request_perf_maps(processing);
	session_flush_waits(processing->session, end_ns);
	flush_samples(processing, end_ns);
	session_rotate_file(processing->session);
	perf_map_setup_remove_exited(processing->options.perf_map_setup, end_ns);
}

static void *process_batches(void *argument)
{
	struct processing_thread *processing = argument;

	for (;;) {
		struct batch *batch = queue_pop(&processing->full_batches);
		/* deliver_records_until() may recycle the batch. */
		uint64_t end_ns = batch->complete_until_ns;
		bool ends_interval = batch->ends_interval;

		atomic_fetch_sub(&processing->queued_bytes, batch->entries.count);
		enqueue_batch(processing, batch);
		if (batch->poll_deadline_ns)
			poll_blocked_threads(processing, batch->poll_deadline_ns);
		deliver_records_until(processing, end_ns);
		if (end_ns == UINT64_MAX)
			break;
		poll_processes(processing);
		if (ends_interval)
			end_interval(processing, end_ns);
		else if (end_ns > processing->last_flush_ns + FLUSH_INTERVAL_NS)
			flush_samples(processing, end_ns);
	}
	request_perf_maps(processing);
	flush_samples(processing, clock_get_monotonic_ns());
	return nullptr;
}

static struct session *create_session(struct processing_thread *processing)
{
	const struct processing_options *options = &processing->options;
	struct session_hooks hooks = {
		.handle_committed_event = handle_committed_event,
		.request_mappings = request_mappings,
		.observe_samples = observe_samples,
		.context = processing,
	};
	struct output_options output = {
		.mode = OUTPUT_MODE_WRITE,
		.detail = RESOLVE_LINES,
		.use_debuginfod = options->use_debuginfod,
		.writer = options->writer,
		.rotator = options->rotator,
	};

	return session_create(&(struct session_options){
		.profile = options->profile,
		.arch = arch_get_host(),
		.locator = live_locator_get_callbacks(),
		.hooks = hooks,
		.output = output,
		.max_event_id_by_attach_pass = options->capture->max_event_id_by_attach_pass,
		.records_off_cpu = options->capture->records_off_cpu,
	});
}

struct processing_thread *processing_thread_start(const struct processing_options *options)
{
	struct processing_thread *processing = xcalloc(1, sizeof(*processing));

	processing->options = *options;
	processing->session = create_session(processing);
	processing->preload_decoder =
		decoder_create((struct session_event_sink){ preload_event, processing });
	processing->drained_until_ns = options->profile->start_timestamp_ns;
	queue_init(&processing->full_batches);
	queue_init(&processing->free_batches);
	processing->thread = thread_start("sonde-process", process_batches, processing);
	return processing;
}

struct batch *processing_thread_acquire_batch(struct processing_thread *processing)
{
	struct batch *batch =
		queue_try_pop(&processing->free_batches) ?: xcalloc(1, sizeof(*batch));
	byte_vec entries = batch->entries;

	entries.count = 0;
	*batch = (struct batch){ .entries = entries };
	return batch;
}

void processing_thread_submit_batch(struct processing_thread *processing, struct batch *batch)
{
	atomic_fetch_add(&processing->queued_bytes, batch->entries.count);
	atomic_fetch_add(&processing->backlog_bytes, batch->entries.count);
	queue_push(&processing->full_batches, batch);
}

enum drop_policy processing_thread_get_drop_policy(const struct processing_thread *processing)
{
	size_t backlog_bytes = atomic_load(&processing->backlog_bytes);

	if (backlog_bytes >= MAX_BACKLOG_BYTES)
		return DROP_SAMPLES;
	return backlog_bytes >= MAX_BACKLOG_BYTES / 2 ? DROP_STACKS : DROP_NONE;
}

bool processing_thread_has_failed(const struct processing_thread *processing)
{
	return output_thread_has_failed(session_get_output_thread(processing->session));
}

struct error *processing_thread_stop(struct processing_thread *processing)
{
	pthread_join(processing->thread, nullptr);

	struct error *error = session_close(processing->session);
	while (queue_get_length(&processing->free_batches))
		batch_destroy(queue_pop(&processing->free_batches));
	queue_free(&processing->full_batches);
	queue_free(&processing->free_batches);
	vec_free(&processing->pending_batches);
	map_free(&processing->stale_pids);
	remote_sampler_free(&processing->remote_sampler);
	ordered_events_free(&processing->ordered_events);
	decoder_destroy(processing->preload_decoder);
	free(processing);
	return error;
}
