/* Queues the events of a round, and unwinds their stacks on a thread pool. */
#include "session/round.h"

#include <assert.h>

#include "base/thread_pool.h"
#include "unwind/rule_cache.h"

constexpr size_t MAX_EVENT_COUNT = 4096;
constexpr size_t MAX_JOB_COUNT = 512;
/* Waking the workers costs more than this many jobs save. */
constexpr size_t MIN_PARALLEL_JOB_COUNT = 64;
/* Consecutive jobs share cache lines and often unwind rules, so one worker runs them. */
constexpr size_t JOBS_PER_CHUNK = 16;
constexpr size_t STORAGE_BYTES = MIB;
/* A worker starts a job only while MAX_FRAME_COUNT of its frames are free. */
constexpr size_t WORKER_FRAME_COUNT = 2 * MAX_FRAME_COUNT;

struct unwind_job {
	const struct sample *sample;
	const struct arch *arch;
	const struct process *process;
	bool has_result;
	struct unwind_result result;
};

struct queued_event {
	struct session_event event;
	const void *record;
	/* nullptr if the event has no job. */
	const struct unwind_job *job;
};

struct worker {
	/* The results of the current round, one after another. */
	struct frame frames[WORKER_FRAME_COUNT];
	size_t used_frame_count;
	struct rule_cache rule_cache;
};

/* The arrays here and in a worker are never cleared, so unused pages cost no memory or faults. */
struct round {
	struct round_options options;
	struct thread_pool *pool;
	/* nullptr until a round has had enough jobs. */
	struct worker *workers;
	/* The set of processes whose mappings a queued event changes. */
	struct map changed_pids;
	size_t event_count, job_count, used_storage_bytes;
	struct queued_event events[MAX_EVENT_COUNT];
	struct unwind_job jobs[MAX_JOB_COUNT];
	/* Copies of the strings, callchains and registers that queued events point to. */
	alignas(uint64_t) uint8_t storage[STORAGE_BYTES];
};

static void reset_queue(struct round *round)
{
	round->event_count = 0;
	round->job_count = 0;
	round->used_storage_bytes = 0;
	map_free(&round->changed_pids);
}

struct round *round_create(const struct round_options *options)
{
	struct round *round = xmalloc(sizeof(*round));

	round->options = *options;
	round->pool = nullptr;
	round->workers = nullptr;
	round->changed_pids = (struct map){};
	reset_queue(round);
	return round;
}

void round_destroy(struct round *round)
{
	assert(!round->event_count);
	thread_pool_destroy(round->pool);
	free(round->workers);
	free(round);
}

void round_clear_rule_caches(struct round *round)
{
	for (size_t index = 0; round->workers && index < round->options.worker_count; index++)
		rule_cache_clear(&round->workers[index].rule_cache);
}

static void run_job(struct worker *worker, struct unwind_job *job)
{
	struct unwind_context context = {
		.arch = job->arch,
		.address_space = &job->process->address_space,
		.rule_cache = &worker->rule_cache,
		.is_concurrent = true,
	};

	if (WORKER_FRAME_COUNT - worker->used_frame_count < MAX_FRAME_COUNT)
		return;
	job->result.generation = job->process->generation;
	job->result.callchain.frames = worker->frames + worker->used_frame_count;
	job->has_result = unwind_stack(&context, job->sample, &job->result.callchain);
	if (job->has_result)
		worker->used_frame_count += job->result.callchain.frame_count;
}

static void run_job_chunk(void *context, size_t chunk_index, size_t worker_index)
{
	struct round *round = context;
	size_t first_index = chunk_index * JOBS_PER_CHUNK;
	size_t end_index = MIN(first_index + JOBS_PER_CHUNK, round->job_count);

	for (size_t index = first_index; index < end_index; index++)
		run_job(&round->workers[worker_index], &round->jobs[index]);
}

static void run_jobs(struct round *round)
{
	size_t worker_count = round->options.worker_count;

	if (!round->pool) {
		round->pool = thread_pool_create("sonde-unwind", worker_count);
		round->workers = xreallocarray(nullptr, worker_count, sizeof(*round->workers));
		round_clear_rule_caches(round);
	}
	for (size_t index = 0; index < worker_count; index++)
		round->workers[index].used_frame_count = 0;
	thread_pool_run(round->pool, howmany(round->job_count, JOBS_PER_CHUNK), run_job_chunk,
			round);
}

void round_finish(struct round *round)
{
	if (!round->event_count)
		return;
	if (round->job_count >= MIN_PARALLEL_JOB_COUNT)
		run_jobs(round);
	for (size_t index = 0; index < round->event_count; index++) {
		const struct queued_event *queued = &round->events[index];
		const struct unwind_job *job = queued->job;

		round->options.commit_event(round->options.context, &queued->event, queued->record,
					    job && job->has_result ? &job->result : nullptr);
	}
	reset_queue(round);
}

/* Returns a copy of `bytes` in the storage of `round`, or nullptr if it does not fit. */
static const void *store_bytes(struct round *round, const void *bytes, size_t size_bytes)
{
	uint8_t *copy = round->storage + round->used_storage_bytes;

	if (size_bytes > STORAGE_BYTES - round->used_storage_bytes)
		return nullptr;
	round->used_storage_bytes += ALIGN_UP(size_bytes, sizeof(uint64_t));
	return size_bytes ? memcpy(copy, bytes, size_bytes) : copy;
}

static bool detach_sample(struct round *round, struct sample *sample)
{
	size_t address_count = sample->kernel_frame_count + sample->user_frame_count;

	sample->callchain = store_bytes(round, sample->callchain, address_count * sizeof(uint64_t));
	if (!sample->callchain)
		return false;
	if (!(sample->valid_fields & SAMPLE_REGISTERS))
		return true;

	size_t register_count = __builtin_popcountll(sample->registers.mask);
	sample->registers.values =
		store_bytes(round, sample->registers.values, register_count * sizeof(uint64_t));
	return sample->registers.values;
}

/*
 * Points `event` at copies of the data that the decoder will overwrite. Returns false if the event
 * cannot be queued.
 */
static bool detach_event(struct round *round, struct session_event *event)
{
	switch (event->type) {
	case SESSION_EVENT_SAMPLE:
		return detach_sample(round, &event->sample);
	case SESSION_EVENT_DEFERRED_CALLCHAIN:
		event->deferred.callchain =
			store_bytes(round, event->deferred.callchain,
				    event->deferred.frame_count * sizeof(uint64_t));
		return event->deferred.callchain;
	case SESSION_EVENT_MMAP:
		event->mmap.path =
			store_bytes(round, event->mmap.path, strlen(event->mmap.path) + 1);
		return event->mmap.path;
	case SESSION_EVENT_COMM:
		event->comm.comm =
			store_bytes(round, event->comm.comm, strlen(event->comm.comm) + 1);
		return event->comm.comm;
	case SESSION_EVENT_LOST_SAMPLES:
		/* The hooks attribute the count to the perf event of the record being decoded. */
		return false;
	default:
		return true;
	}
}

/* Returns the process whose current mappings `event` can be unwound with, or nullptr. */
static const struct process *find_job_process(const struct round *round,
					      const struct session_event *event,
					      const struct arch *arch)
{
	if (!arch || !sample_can_unwind_stack(&event->sample, arch) ||
	    map_contains(&round->changed_pids, event->pid))
		return nullptr;
	return map_get_pointer(&round->options.tasks->processes, event->pid);
}

/* Queues `event`, with a job unless `process` is nullptr. Returns false if it cannot be queued. */
static bool queue_event(struct round *round, const struct session_event *event, const void *record,
			const struct process *process, const struct arch *arch)
{
	struct queued_event *queued = &round->events[round->event_count];

	queued->event = *event;
	queued->record = record;
	queued->job = nullptr;
	if (!detach_event(round, &queued->event))
		return false;
	round->event_count++;
	if (process) {
		struct unwind_job *job = &round->jobs[round->job_count++];

		job->sample = &queued->event.sample;
		job->arch = sample_get_user_arch(job->sample, arch);
		job->process = process;
		job->has_result = false;
		queued->job = job;
	} else if (task_table_event_changes_mappings(event)) {
		map_add_key(&round->changed_pids, event->pid);
	}
	return true;
}

void round_add_event(struct round *round, const struct session_event *event, const void *record,
		     const struct arch *unwind_arch)
{
	const struct process *process = find_job_process(round, event, unwind_arch);
	bool needs_queueing = process || round->event_count;

	if (!needs_queueing || !queue_event(round, event, record, process, unwind_arch)) {
		round_finish(round);
		round->options.commit_event(round->options.context, event, record, nullptr);
	} else if (round->event_count == MAX_EVENT_COUNT || round->job_count == MAX_JOB_COUNT) {
		round_finish(round);
	}
}
