/* Runs each libdebuginfod request on its own thread, so that the wait for it can time out. */
#include "image/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/dynamic_library.h"
#include "base/file.h"
#include "base/log.h"
#include "base/string.h"
#include "base/thread_pool.h"

#define DEBUGINFOD_FUNCTIONS(f)                                            \
	f(debuginfod_begin) f(debuginfod_end) f(debuginfod_find_debuginfo) \
		f(debuginfod_find_executable)

constexpr uint64_t PROGRESS_INTERVAL_NS = 500 * NS_PER_MS;
constexpr long DEFAULT_TIMEOUT_S = 30;

struct request {
	int (*find_artifact)(debuginfod_client *client, const unsigned char *build_id,
			     int build_id_size, char **ret_path);
	debuginfod_client *client;
	struct build_id build_id;
	int result_fd; /* or a negative errno value */
};

struct cached_response {
	enum debuginfod_artifact artifact;
	struct build_id build_id;
	int artifact_fd; /* -1 if the request failed */
};

struct debuginfod_session {
	struct {
		DEBUGINFOD_FUNCTIONS(DYNAMIC_LIBRARY_POINTER)
	} library;
	debuginfod_client *client;
	bool has_started;
	int timeout_s;
	uint64_t deadline_ns;
	VEC(struct cached_response) responses;
	byte_vec skipped_names; /* each name is preceded by a space */
};

struct debuginfod_session *debuginfod_session_create(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	long timeout_s = strtol(getenv(DEBUGINFOD_MAXTIME_ENV_VAR) ?: "", nullptr, 10);

	if (!urls || !*urls)
		return nullptr;

	struct debuginfod_session *session = xcalloc(1, sizeof(*session));

	session->timeout_s = timeout_s > 0 ? MIN(timeout_s, INT32_MAX) : DEFAULT_TIMEOUT_S;
	return session;
}

static bool is_deadline_exceeded(const struct debuginfod_session *session)
{
	return clock_get_monotonic_ns() >= session->deadline_ns;
}

static void start_client(struct debuginfod_session *session)
{
	struct error *error =
		dynamic_library_load(DEBUGINFOD_SONAME, "libdebuginfod1",
				     DEBUGINFOD_FUNCTIONS(DYNAMIC_LIBRARY_NAME), &session->library);

	session->has_started = true;
	session->deadline_ns = clock_get_monotonic_ns() + session->timeout_s * NS_PER_S;
	if (error) {
		log_warning("cannot use DEBUGINFOD_URLS: %s", error->message);
		error_free(error);
		return;
	}
	session->client = session->library.debuginfod_begin();
}

static void *run_request(void *argument)
{
	struct request *request = argument;

	request->result_fd = request->find_artifact(request->client, request->build_id.bytes,
						    request->build_id.size, nullptr);
	return nullptr;
}

/* Returns the number of characters written. */
static int print_progress(const struct debuginfod_session *session)
{
	uint64_t remaining_ns = saturating_sub(session->deadline_ns, clock_get_monotonic_ns());

	return fprintf(stderr, "sonde: fetching file %zu from debuginfod, timeout in %3d s\r",
		       session->responses.count + 1, (int)(remaining_ns / NS_PER_S));
}

static bool join_before_deadline(const struct debuginfod_session *session, pthread_t thread)
{
	bool is_joined = false;
	int progress_width = 0;

	while (!is_joined && !is_deadline_exceeded(session)) {
		uint64_t wakeup_ns = clock_read_ns(CLOCK_REALTIME) + PROGRESS_INTERVAL_NS;
		struct timespec wakeup = { .tv_sec = wakeup_ns / NS_PER_S,
					   .tv_nsec = wakeup_ns % NS_PER_S };

		is_joined = pthread_timedjoin_np(thread, nullptr, &wakeup) == 0;
		if (!is_joined && !is_deadline_exceeded(session) && isatty(STDERR_FILENO))
			progress_width = print_progress(session);
	}
	if (progress_width > 0)
		fprintf(stderr, "%*s\r", progress_width, "");
	return is_joined;
}

/* A request that times out keeps running: libdebuginfod would cache a canceled one as ENOENT. */
static int download_artifact(struct debuginfod_session *session, enum debuginfod_artifact artifact,
			     const struct build_id *build_id)
{
	if (!session->has_started)
		start_client(session);
	if (!session->client || is_deadline_exceeded(session))
		return -1;

	struct request *request = xmalloc(sizeof(*request));

	*request = (struct request){
		.find_artifact = artifact == DEBUGINFOD_ARTIFACT_EXECUTABLE
					 ? session->library.debuginfod_find_executable
					 : session->library.debuginfod_find_debuginfo,
		.client = session->client,
		.build_id = *build_id,
	};

	pthread_t thread = thread_start("sonde-fetch", run_request, request);

	if (!join_before_deadline(session, thread)) {
		/* The detached thread now owns the client and the request. */
		pthread_detach(thread);
		session->client = nullptr;
		return -1;
	}

	int artifact_fd = MAX(request->result_fd, -1);

	free(request);
	return artifact_fd;
}

int debuginfod_session_fetch(struct debuginfod_session *session, enum debuginfod_artifact artifact,
			     const struct build_id *build_id, const char *image_path)
{
	if (!session || !build_id->size)
		return -1;
	vec_foreach(response, &session->responses)
		if (response->artifact == artifact &&
		    build_id_matches(&response->build_id, build_id))
			return fcntl(response->artifact_fd, F_DUPFD_CLOEXEC, 0);

	int artifact_fd = download_artifact(session, artifact, build_id);

	vec_push(&session->responses, (struct cached_response){ .artifact = artifact,
								.build_id = *build_id,
								.artifact_fd = artifact_fd });
	if (artifact_fd < 0 && is_deadline_exceeded(session))
		string_append_format(&session->skipped_names, " %s", path_get_basename(image_path));
	return fcntl(artifact_fd, F_DUPFD_CLOEXEC, 0);
}

void debuginfod_session_destroy(struct debuginfod_session *session)
{
	if (!session)
		return;
	if (session->skipped_names.count)
		log_warning(
			"debuginfod timed out after %d s; skipped files:%.*s\n"
			"Fix: retry with a longer timeout: DEBUGINFOD_MAXTIME=600 sonde symbolize",
			session->timeout_s, (int)session->skipped_names.count,
			session->skipped_names.items);
	if (session->client)
		session->library.debuginfod_end(session->client);
	vec_foreach(response, &session->responses)
		close_and_reset_fd(&response->artifact_fd);
	vec_free(&session->responses);
	vec_free(&session->skipped_names);
	free(session);
}
