/* An HTTP client that uploads pprof profiles to a Pyroscope or Parca server. */
#pragma once

#include <stdatomic.h>

#include "base/string.h"
#include "upload/request.h"

struct http_client_options {
	const char *url, *token_file, *ca_file;
	string_ref_vec labels;	/* NAME=VALUE */
	string_ref_vec headers; /* NAME: VALUE */
};

struct http_client;

/*
 * Validates `options`, which must outlive the client. Removes SONDE_PUSH_TOKEN from the
 * environment, so call this before starting the profiled command.
 */
[[nodiscard]] struct error *http_client_create(const struct http_client_options *options,
					       struct http_client **ret);
void http_client_destroy(struct http_client *client);

/*
 * Sends `upload`, and aborts when the monotonic clock reaches `*deadline_ns`, which another thread
 * may lower. After an error, `*ret_is_permanent` is true if a retry cannot succeed.
 */
[[nodiscard]] struct error *http_client_send(struct http_client *client,
					     const struct upload *upload,
					     const _Atomic uint64_t *deadline_ns,
					     bool *ret_is_permanent);
