/* Connects the decoder, the round, the commit phase and the output thread of a session. */
#include "session/session.h"

#include <assert.h>

#include "base/clock.h"
#include "base/thread_pool.h"
#include "profile_file/codec.h"
#include "session/commit.h"
#include "session/off_cpu.h"
#include "session/rotation.h"
#include "session/round.h"
#include "session/skid.h"
#include "symbolize/hot_code.h"
#include "unwind/rule_cache.h"

/* The first batch is small so that the output thread starts to load symbols early. */
constexpr size_t FIRST_LOCATION_BATCH_SIZE = 64;
constexpr size_t MAX_LOCATION_BATCH_SIZE = 2048;
/* The serial phases bound the speedup, so a large host does not get a worker for each CPU. */
constexpr size_t MAX_DEFAULT_WORKER_COUNT = 8;

/* Returns the locations and images that were added since the last call. */
static struct location_batch collect_new_locations(struct session *session)
{
	const struct profile *profile = session->profile;
	struct location_batch batch = { .images = session->new_images };

	vec_append(&batch.locations, profile->locations.items + session->submitted_location_count,
		   profile->locations.count - session->submitted_location_count);
	session->submitted_location_count = profile->locations.count;
	session->new_images = (typeof(session->new_images)){};
	return batch;
}

static void submit_full_location_batch(struct session *session)
{
	size_t new_count = session->profile->locations.count - session->submitted_location_count;

	if (likely(new_count < session->location_batch_size))
		return;
	output_thread_submit_locations(session->output_thread, collect_new_locations(session));
	session->location_batch_size =
		MIN(2 * session->location_batch_size, MAX_LOCATION_BATCH_SIZE);
}

static void commit_event(void *context, const struct session_event *event, const void *record,
			 const struct unwind_result *result)
{
	struct session *session = context;
	const struct session_hooks *hooks = &session->options.hooks;

	if (hooks->filter_event && !hooks->filter_event(hooks->context, event))
		return;

	struct unwind_summary summary = session_commit_event(session, event, result);
	if (hooks->handle_committed_event)
		hooks->handle_committed_event(hooks->context, event, record, &summary);
	if (session->options.output.mode == OUTPUT_MODE_SYMBOLIZE)
		submit_full_location_batch(session);
}

static void commit_leaf_sample(struct session *session, const struct session_event *event)
{
	struct session_event leaf = *event;

	leaf.sample.valid_fields = 0;
	leaf.sample.kernel_frame_count = 0;
	leaf.sample.user_frame_count = 0;
	commit_event(session, &leaf, session->current_record, nullptr);
}

void session_submit_event(struct session *session, const struct session_event *event)
{
	bool is_sample = event->type == SESSION_EVENT_SAMPLE;

	if (session->options.leaves_only) {
		if (is_sample)
			commit_leaf_sample(session, event);
		else if (event->type != SESSION_EVENT_DEFERRED_CALLCHAIN)
			commit_event(session, event, session->current_record, nullptr);
	} else if (session->is_parallel) {
		round_add_event(session->round, event, session->current_record,
				is_sample ? session->arch : nullptr);
	} else {
		commit_event(session, event, session->current_record, nullptr);
	}
}

static void handle_decoded_event(void *context, const struct session_event *event)
{
	session_submit_event(context, event);
}

struct session *session_create(const struct session_options *options)
{
	struct session *session = xmalloc(sizeof(*session));
	struct mmap_event kernel_mmap = { .path = "[kernel.kallsyms]", .is_kernel = true };

	*session = (struct session){
		.options = *options,
		.profile = options->profile,
		.arch = options->arch,
		.dso_cache = { .locator = options->locator },
		.tasks = { .dso_cache = &session->dso_cache },
		.decoder = decoder_create(
			(struct session_event_sink){ handle_decoded_event, session }),
		.rule_cache = xcalloc(1, sizeof(struct rule_cache)),
		.frame_buffer = xreallocarray(nullptr, MAX_FRAME_COUNT, sizeof(struct frame)),
		.location_buffer = xreallocarray(nullptr, MAX_FRAME_COUNT, sizeof(uint32_t)),
		.output_thread = output_thread_start(options->profile->symbols, &options->output),
		.location_batch_size = FIRST_LOCATION_BATCH_SIZE,
	};
	/* By default, one CPU is left to the output thread, which symbolizes at the same time. */
	if (!options->max_worker_count)
		session->options.max_worker_count =
			CLAMP(thread_count_usable_cpus() - 1, 1, MAX_DEFAULT_WORKER_COUNT);
	if (options->output.mode == OUTPUT_MODE_WRITE)
		session->sample_encoder = sample_encoder_create();
	session->decoder->event_index_by_id = options->event_index_by_id;
	session->round = round_create(&(struct round_options){
		.tasks = &session->tasks,
		.worker_count = session->options.max_worker_count,
		.commit_event = commit_event,
		.context = session,
	});
	session->kernel_dso = dso_cache_find_or_create(&session->dso_cache, NO_ID, &kernel_mmap, 0);
	vec_push(&session->new_images, nullptr); /* Image 0 is "[unknown]". */
	return session;
}

struct error *session_close(struct session *session)
{
	round_destroy(session->round);

	/* The output thread reads the images, so it stops before the DSO cache is freed. */
	struct error *error =
		output_thread_stop(session->output_thread, session->sample_count_by_location);
	if (session->options.output.mode == OUTPUT_MODE_WRITE)
		sample_encoder_destroy(session->sample_encoder);
	skid_corrector_destroy(session->skid_corrector);
	task_table_free(&session->tasks);
	dso_cache_free(&session->dso_cache);
	decoder_destroy(session->decoder);
	vec_free(&session->new_images);
	map_free(&session->throttle_start_by_stream);
	free(session->rule_cache);
	free(session->frame_buffer);
	free(session->location_buffer);
	free(session);
	return error;
}

void session_finish_round(struct session *session)
{
	round_finish(session->round);
}

void session_set_parallel(struct session *session, bool is_parallel)
{
	session_finish_round(session);
	session->is_parallel = is_parallel && session->options.max_worker_count > 1;
}

void session_set_arch(struct session *session, const struct arch *arch)
{
	if (arch == session->arch)
		return;
	session_finish_round(session);
	session->arch = arch;
}

struct decoder *session_begin_record(struct session *session, const void *record)
{
	session->current_record = record;
	return session->decoder;
}

void session_preload_mapping(struct session *session, const struct session_event *event)
{
	if (event->type != SESSION_EVENT_MMAP || !event->mmap.is_executable)
		return;
	if (!dso_cache_find_or_create(&session->dso_cache, event->pid, &event->mmap,
				      event->timestamp_ns))
		dso_cache_find_or_create_jit(&session->dso_cache, event->pid);
}

void session_submit_new_locations(struct session *session)
{
	session_finish_round(session);
	output_thread_submit_locations(session->output_thread, collect_new_locations(session));
}

void session_flush_waits(struct session *session, uint64_t end_timestamp_ns)
{
	session_finish_round(session);
	if (session->options.records_off_cpu)
		off_cpu_flush(session, end_timestamp_ns, true);
}

void session_flush(struct session *session, uint64_t end_timestamp_ns)
{
	const struct session_hooks *hooks = &session->options.hooks;
	struct profile *profile = session->profile;

	assert(session->options.output.mode == OUTPUT_MODE_WRITE);
	session_finish_round(session);
	profile->end_timestamp_ns = end_timestamp_ns;
	if (session->options.records_off_cpu)
		off_cpu_flush(session, end_timestamp_ns, false);
	if (hooks->observe_samples)
		hooks->observe_samples(hooks->context, profile);
	hot_code_count_samples(&session->sample_count_by_location, profile);

	struct column_batch *samples = sample_encoder_encode(session->sample_encoder, profile);
	output_thread_submit_samples(session->output_thread, samples,
				     collect_new_locations(session));
	profile->written_sample_count += profile->samples.row_count;
	profile->samples.row_count = 0;
	profile->stack_updates.count = 0;
}

void session_rotate_file(struct session *session)
{
	uint64_t end_timestamp_ns = session->profile->end_timestamp_ns;

	assert(!session->profile->samples.row_count);

	image_vec evicted_images = session_rotate_profile(session);
	if (evicted_images.count) {
		skid_corrector_destroy(MOVE_POINTER(session->skid_corrector));
		rule_cache_clear(session->rule_cache);
		round_clear_rule_caches(session->round);
	}

	uint64_t age_ns = clock_get_monotonic_ns() - end_timestamp_ns;
	session->profile->start_realtime_ns = clock_read_ns(CLOCK_REALTIME) - age_ns;
	output_thread_submit_rotation(
		session->output_thread,
		(struct file_rotation){
			.start_realtime_ns = session->profile->start_realtime_ns,
			.sample_count_by_location = session->sample_count_by_location,
			.evicted_images = evicted_images,
		});
	session->sample_count_by_location = (u64_vec){};
	sample_encoder_destroy(session->sample_encoder);
	session->sample_encoder = sample_encoder_create();
}

struct output_thread *session_get_output_thread(const struct session *session)
{
	return session->output_thread;
}
