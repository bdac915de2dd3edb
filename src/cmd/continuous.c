/* Connects the recorder to the spool directory and the uploader. */
#include "cmd/continuous.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"

constexpr uint64_t DEFAULT_PUSH_INTERVAL_NS = 10 * NS_PER_S;
constexpr uint64_t DEFAULT_SPOOL_SIZE_BYTES = GIB;

void continuous_prepare(struct continuous *continuous)
{
	const struct http_client_options *push = &continuous->push;

	if (!push->url &&
	    (push->labels.count || push->headers.count || push->token_file || push->ca_file))
		exit_with_usage_error(
			&command_record,
			"--label, --header, --token-file and --ca-file require --push");
	if (push->url && !continuous->interval_ns)
		continuous->interval_ns = DEFAULT_PUSH_INTERVAL_NS;
	if (continuous->size_limit_bytes && !continuous->interval_ns)
		exit_with_usage_error(&command_record, "--max-size requires --every");

	struct error *error = push->url ? http_client_create(push, &continuous->client) : nullptr;
	if (error)
		exit_with_usage_error(&command_record, "%s", error->message);
}

/* Finishes the current file and opens the next. Runs on the output thread. */
static struct error *rotate_file(void *context, uint64_t start_realtime_ns, int *ret_fd)
{
	struct continuous *continuous = context;

	TRY(spool_end_interval(continuous->spool));
	if (continuous->uploader)
		uploader_wake(continuous->uploader);
	return spool_begin_interval(continuous->spool, start_realtime_ns, ret_fd);
}

static struct error *record_intervals(struct continuous *continuous, struct recorder *recorder)
{
	struct spool *spool = continuous->spool;
	int interval_fd;

	TRY(spool_begin_interval(spool, clock_read_ns(CLOCK_REALTIME), &interval_fd));
	TRY(recorder_start(recorder));
	/* recorder_start() would close the sockets of libcurl, which lack O_CLOEXEC, as inherited.
	 */
	if (continuous->client)
		continuous->uploader = uploader_start(
			&(struct uploader_options){ .spool = continuous->spool,
						    .client = continuous->client,
						    .with_arguments = continuous->with_arguments });

	struct profile_writer *writer = profile_writer_create(interval_fd);
	struct recorder_output output = { .writer = writer,
					  .rotator = { rotate_file, continuous } };
	struct error *error = recorder_run(recorder, &output);

	profile_writer_destroy(writer);
	TRY(error_wrap(error, "%s", spool_get_path(spool)));
	return spool_end_interval(spool);
}

struct error *continuous_record(struct continuous *continuous, struct recorder *recorder,
				const char *spool_directory, bool quiet)
{
	struct spool_options spool_options = {
		.directory_path = spool_directory ?: DEFAULT_SPOOL_PATH,
		.is_default_path = !spool_directory,
		.size_limit_bytes = continuous->size_limit_bytes ?: DEFAULT_SPOOL_SIZE_BYTES,
		.creates_unsent_markers = continuous->client != nullptr,
	};

	TRY(spool_create(&spool_options, &continuous->spool));

	struct error *error = record_intervals(continuous, recorder);

	if (error)
		spool_abort_interval(continuous->spool);
	uploader_stop(MOVE_POINTER(continuous->uploader));
	if (!error && !quiet)
		log_info("intervals written: %" PRIu64 "\nNext: sonde report -i %s",
			 spool_get_interval_count(continuous->spool), spool_options.directory_path);
	spool_destroy(MOVE_POINTER(continuous->spool));
	return error;
}

void continuous_free(struct continuous *continuous)
{
	http_client_destroy(continuous->client);
	vec_free(&continuous->push.labels);
	vec_free(&continuous->push.headers);
}
