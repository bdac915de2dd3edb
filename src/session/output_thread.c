/* The job loop of the output thread. */
#include "session/output_thread.h"

#include <assert.h>
#include <malloc.h>
#include <stdatomic.h>

#include "base/queue.h"
#include "base/thread_pool.h"
#include "profile_file/codec.h"
#include "symbolize/hot_code.h"
#include "symbolize/resymbolize.h"

enum job_kind { JOB_SYMBOLIZE, JOB_WRITE, JOB_ROTATE, JOB_CALLBACK, JOB_STOP };

struct job {
	enum job_kind kind;
	union {
		/* JOB_SYMBOLIZE and JOB_WRITE. */
		struct {
			struct location_batch new_locations;
			struct column_batch *samples;
		};
		/* JOB_ROTATE. */
		struct file_rotation rotation;
		/* JOB_CALLBACK. */
		struct {
			void (*run)(void *context);
			void *context;
		};
		/* JOB_STOP. */
		u64_vec sample_count_by_location;
	};
};

struct output_thread {
	struct output_options options;
	pthread_t thread;
	struct queue jobs;
	atomic_bool has_failed;

	/* Only the output thread uses these until it is joined. */
	struct symbolizer symbolizer;
	struct symbol_encoder *symbol_encoder;
	/* The locations of JOB_SYMBOLIZE jobs that are not symbolized yet. */
	struct location_batch pending_locations;
	struct error *first_error;
};

/* Takes ownership of `error`, which may be nullptr. */
static void record_error(struct output_thread *output, struct error *error)
{
	if (output->first_error) {
		error_free(error);
	} else if (error) {
		output->first_error = error;
		atomic_store(&output->has_failed, true);
	}
}

static void write_batch(struct output_thread *output, struct column_batch *batch)
{
	record_error(output, profile_writer_write_batch(output->options.writer, batch));
}

static void write_new_symbols(struct output_thread *output)
{
	const struct symbolizer *symbolizer = &output->symbolizer;

	write_batch(output, symbol_encoder_encode(output->symbol_encoder, symbolizer->symbols,
						  symbolizer->all_locations.locations.items));
}

static void write_samples_and_symbols(struct output_thread *output, struct job *job)
{
	/* The samples come first because loading debug information can take seconds. */
	write_batch(output, job->samples);
	symbolizer_retry_jit_locations(&output->symbolizer);
	symbolizer_add_locations(&output->symbolizer, &job->new_locations);
	write_new_symbols(output);
}

/* The images of one batch load in parallel, so the locations of all queued jobs are merged. */
static void symbolize_when_queue_is_empty(struct output_thread *output, struct job *job)
{
	location_batch_append(&output->pending_locations, &job->new_locations);
	location_batch_free(&job->new_locations);
	if (!queue_get_length(&output->jobs))
		symbolizer_add_locations(&output->symbolizer, &output->pending_locations);
}

/* This runs after all samples are written, so a slow server delays none of them. */
static void fetch_debug_files(struct output_thread *output)
{
	const struct location_batch *all_locations = &output->symbolizer.all_locations;

	resymbolize_with_debuginfod((struct resymbolize_request){
		.symbols = output->symbolizer.symbols,
		.locations = all_locations->locations.items,
		.images = all_locations->images.items,
		.location_count = all_locations->locations.count,
		.image_count = all_locations->images.count,
		.detail = output->options.detail,
	});
	if (output->options.mode == OUTPUT_MODE_WRITE)
		write_new_symbols(output);
}

static void finish_file(struct output_thread *output, const u64_vec *sample_count_by_location)
{
	const struct symbolizer *symbolizer = &output->symbolizer;
	AUTO(code_snapshots_free) code_snapshot_vec snapshots = {};

	hot_code_collect_snapshots(&snapshots, sample_count_by_location, symbolizer->symbols,
				   symbolizer->all_locations.images.items);
	write_batch(output, code_snapshots_encode(&snapshots));
	record_error(output, profile_writer_finish(output->options.writer));
}

static void rotate_file(struct output_thread *output, struct file_rotation *rotation)
{
	const struct file_rotator *rotator = &output->options.rotator;
	int next_fd = -1;

	finish_file(output, &rotation->sample_count_by_location);
	if (!output->first_error)
		record_error(output, rotator->rotate_file(rotator->context,
							  rotation->start_realtime_ns, &next_fd));
	profile_writer_restart(output->options.writer, next_fd);
	symbol_encoder_destroy(output->symbol_encoder);
	output->symbol_encoder = symbol_encoder_create();
	symbolizer_reset(&output->symbolizer);
	vec_foreach(image, &rotation->evicted_images) {
		resolver_unload_image(output->symbolizer.resolver, *image);
		image_destroy(*image);
	}
	vec_free(&rotation->evicted_images);
	vec_free(&rotation->sample_count_by_location);
	malloc_trim(0);
}

static void finish_output(struct output_thread *output, u64_vec *sample_count_by_location)
{
	if (output->options.mode == OUTPUT_MODE_SYMBOLIZE)
		symbolizer_add_locations(&output->symbolizer, &output->pending_locations);
	if (output->options.use_debuginfod && !output->first_error)
		fetch_debug_files(output);
	if (output->options.mode == OUTPUT_MODE_WRITE)
		finish_file(output, sample_count_by_location);
	vec_free(sample_count_by_location);
}

static void *run_jobs(void *argument)
{
	struct output_thread *output = argument;

	for (;;) {
		AUTO_FREE struct job *job = queue_pop(&output->jobs);

		switch (job->kind) {
		case JOB_SYMBOLIZE:
			symbolize_when_queue_is_empty(output, job);
			break;
		case JOB_WRITE:
			write_samples_and_symbols(output, job);
			break;
		case JOB_ROTATE:
			rotate_file(output, &job->rotation);
			break;
		case JOB_CALLBACK:
			job->run(job->context);
			break;
		case JOB_STOP:
			finish_output(output, &job->sample_count_by_location);
			return nullptr;
		}
	}
}

struct output_thread *output_thread_start(struct profile_symbols *symbols,
					  const struct output_options *options)
{
	struct output_thread *output = xcalloc(1, sizeof(*output));

	output->options = *options;
	output->symbol_encoder = symbol_encoder_create();
	queue_init(&output->jobs);
	symbolizer_init(&output->symbolizer, symbols, options->detail);
	output->thread = thread_start("sonde-output", run_jobs, output);
	return output;
}

static void submit_job(struct output_thread *output, struct job job)
{
	queue_push(&output->jobs, xmemdup(&job, sizeof(job)));
}

void output_thread_submit_locations(struct output_thread *output,
				    struct location_batch new_locations)
{
	assert(output->options.mode == OUTPUT_MODE_SYMBOLIZE);
	submit_job(output, (struct job){ .kind = JOB_SYMBOLIZE, .new_locations = new_locations });
}

void output_thread_submit_samples(struct output_thread *output, struct column_batch *samples,
				  struct location_batch new_locations)
{
	assert(output->options.mode == OUTPUT_MODE_WRITE);
	submit_job(output, (struct job){ .kind = JOB_WRITE,
					 .new_locations = new_locations,
					 .samples = samples });
}

void output_thread_submit_rotation(struct output_thread *output, struct file_rotation rotation)
{
	assert(output->options.mode == OUTPUT_MODE_WRITE);
	submit_job(output, (struct job){ .kind = JOB_ROTATE, .rotation = rotation });
}

void output_thread_submit_callback(struct output_thread *output, void (*run)(void *context),
				   void *context)
{
	submit_job(output, (struct job){ .kind = JOB_CALLBACK, .run = run, .context = context });
}

bool output_thread_has_failed(const struct output_thread *output)
{
	return atomic_load(&output->has_failed);
}

struct error *output_thread_stop(struct output_thread *output, u64_vec sample_count_by_location)
{
	submit_job(output, (struct job){ .kind = JOB_STOP,
					 .sample_count_by_location = sample_count_by_location });
	pthread_join(output->thread, nullptr);

	struct error *error = output->first_error;
	queue_free(&output->jobs);
	symbolizer_free(&output->symbolizer);
	symbol_encoder_destroy(output->symbol_encoder);
	free(output);
	return error;
}
