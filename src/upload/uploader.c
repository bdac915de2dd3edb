/* Converts spooled files to pprof and uploads them, with exponential backoff after errors. */
#include "upload/uploader.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread_pool.h"
#include "export/exporter.h"
#include "export/redact.h"
#include "profile_file/reader.h"

constexpr uint64_t NO_DEADLINE = UINT64_MAX;
constexpr uint64_t SHUTDOWN_TIMEOUT_NS = 5 * NS_PER_S;
constexpr uint64_t MIN_BACKOFF_NS = NS_PER_S;
constexpr uint64_t MAX_BACKOFF_NS = 60 * NS_PER_S;

struct uploader {
	const struct spool *spool;
	struct http_client *client;
	bool with_arguments;
	pthread_t thread;
	sem_t wakeup;
	/* On the monotonic clock. It is NO_DEADLINE until uploader_stop() is called. */
	_Atomic uint64_t deadline_ns;
};

/* Ignores the reader's warning: the truncated file of a killed recorder is uploaded too. */
static struct error *read_interval(const struct spool *spool, const char *name,
				   struct profile *profile)
{
	AUTO_CLOSE int interval_fd = -1;
	AUTO_VEC(byte_vec) bytes = {};
	struct error *warning;

	TRY(spool_open_interval(spool, name, &interval_fd));
	TRY(file_read_to_end(interval_fd, GIB, &bytes));
	TRY(profile_file_read(bytes.items, bytes.count, profile, &warning));
	error_free(warning);
	return profile->events.count ? nullptr : error_create("the profile has no events");
}

/* The caller frees `*ret_bytes`. */
static struct error *encode_pprof(const struct profile *profile, uint32_t event, char **ret_bytes,
				  size_t *ret_size)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = { .event = event };
	struct export_request request = {
		.profile = profile,
		.weights = &weights,
		.no_thread_ids = true,
	};
	FILE *output = check_allocation(open_memstream(ret_bytes, ret_size));

	stack_weights_add(&weights, profile);
	struct error *error = export_write_pprof(&request, output);

	fclose(output);
	return error;
}

static struct error *upload_event(struct uploader *uploader, const struct profile *profile,
				  uint32_t event, bool *ret_is_permanent)
{
	AUTO_FREE char *pprof_bytes = nullptr;
	struct upload upload = {
		.event_name = event ? profile->events.items[event].name : nullptr,
		.start_realtime_ns = profile->start_realtime_ns,
		.end_realtime_ns = profile->start_realtime_ns + profile_get_duration_ns(profile),
	};

	*ret_is_permanent = true;
	TRY(encode_pprof(profile, event, &pprof_bytes, &upload.pprof_size));
	upload.pprof_bytes = pprof_bytes;
	return http_client_send(uploader->client, &upload, &uploader->deadline_ns,
				ret_is_permanent);
}

/* Sends one request for each unsent event. Returns the first error that a retry may resolve. */
static struct error *upload_events(struct uploader *uploader, const char *name,
				   const struct profile *profile)
{
	uint64_t event = spool_get_first_unsent_event(uploader->spool, name);

	while (event < profile->events.count) {
		bool is_permanent_error;
		struct error *error = upload_event(uploader, profile, event, &is_permanent_error);

		if (error && !is_permanent_error)
			return error;
		if (error)
			log_error("%s of %s will not be sent: %s",
				  profile->events.items[event].name, name, error->message);
		error_free(error);
		/* The profile of a clock event includes the off-CPU events that follow it. */
		event += 1 + profile_count_off_cpu_events(profile, event);
		if (event < profile->events.count)
			spool_set_first_unsent_event(uploader->spool, name, event);
	}
	return nullptr;
}

/* Returns an error only if a retry may resolve it. */
static struct error *upload_interval(struct uploader *uploader, const char *name)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	struct error *error = read_interval(uploader->spool, name, profile);

	if (!error) {
		redact_profile(profile, uploader->with_arguments);
		return upload_events(uploader, name, profile);
	}
	/* Of the local errors, only a shortage of descriptors is transient. */
	if (error->errno_value == EMFILE || error->errno_value == ENFILE)
		return error;
	log_error("%s will not be sent: %s", name, error->message);
	error_free(error);
	return nullptr;
}

/* Uploads the oldest file first. Returns the first error that a retry may resolve. */
static struct error *upload_unsent_intervals(struct uploader *uploader)
{
	AUTO_STRING_VEC string_vec names = spool_list_unsent(uploader->spool);

	vec_foreach(name, &names) {
		if (clock_get_monotonic_ns() >= atomic_load(&uploader->deadline_ns))
			break;
		TRY(upload_interval(uploader, *name));
		spool_mark_sent(uploader->spool, *name);
	}
	return nullptr;
}

static bool is_stopping(const struct uploader *uploader)
{
	return atomic_load(&uploader->deadline_ns) != NO_DEADLINE;
}

/* Waits for 50% to 100% of `backoff_ns`. The jitter keeps many hosts from retrying together. */
static void wait_with_jitter(struct uploader *uploader, uint64_t backoff_ns)
{
	uint64_t now_ns = clock_get_monotonic_ns();
	uint64_t jitter_ns = hash_from_u64(now_ns) % (backoff_ns / 2);
	uint64_t retry_ns = now_ns + backoff_ns - jitter_ns;
	struct timespec retry_time = { retry_ns / NS_PER_S, retry_ns % NS_PER_S };

	while (!is_stopping(uploader) && clock_get_monotonic_ns() < retry_ns)
		sem_clockwait(&uploader->wakeup, CLOCK_MONOTONIC, &retry_time);
}

static void *run_upload_thread(void *argument)
{
	struct uploader *uploader = argument;
	uint64_t backoff_ns = 0;

	/* The thread inherited the recorder's raised priority, which uploading does not need. */
	setpriority(PRIO_PROCESS, gettid(), 0);
	for (bool is_last_attempt = false; !is_last_attempt;) {
		is_last_attempt = is_stopping(uploader);

		struct error *error = upload_unsent_intervals(uploader);
		if (error && (!backoff_ns || is_last_attempt))
			log_error("cannot upload: %s%s", error->message,
				  is_last_attempt ? "" : "; retrying");
		else if (!error && backoff_ns)
			log_info("uploading has resumed");
		backoff_ns = error ? CLAMP(2 * backoff_ns, MIN_BACKOFF_NS, MAX_BACKOFF_NS) : 0;
		error_free(error);
		if (backoff_ns)
			wait_with_jitter(uploader, backoff_ns);
		else if (!is_stopping(uploader))
			sem_wait(&uploader->wakeup);
	}
	return nullptr;
}

struct uploader *uploader_start(const struct uploader_options *options)
{
	struct uploader *uploader = xmalloc(sizeof(*uploader));

	*uploader = (struct uploader){
		.spool = options->spool,
		.client = options->client,
		.with_arguments = options->with_arguments,
		.deadline_ns = NO_DEADLINE,
	};
	sem_init(&uploader->wakeup, false, 0);
	uploader->thread = thread_start("sonde-upload", run_upload_thread, uploader);
	return uploader;
}

void uploader_wake(struct uploader *uploader)
{
	sem_post(&uploader->wakeup);
}

void uploader_stop(struct uploader *uploader)
{
	if (!uploader)
		return;
	atomic_store(&uploader->deadline_ns, clock_get_monotonic_ns() + SHUTDOWN_TIMEOUT_NS);
	uploader_wake(uploader);
	pthread_join(uploader->thread, nullptr);
	sem_destroy(&uploader->wakeup);

	AUTO_STRING_VEC string_vec unsent_names = spool_list_unsent(uploader->spool);
	if (unsent_names.count)
		log_info("intervals not sent: %zu. The next run with --push into %s sends them",
			 unsent_names.count, spool_get_path(uploader->spool));
	free(uploader);
}
