/* The input and the output of an upload protocol's request builder. */
#pragma once

#include "base/file.h"

/* One event of one interval of a continuous recording, encoded as pprof. */
struct upload {
	/* The value of the event label, or nullptr for the first event, which has no label. */
	const char *event_name;
	const void *pprof_bytes;
	size_t pprof_size;
	uint64_t start_realtime_ns, end_realtime_ns;
};

struct http_request {
	string_vec query; /* NAME=VALUE parameters, not URL-encoded */
	const char *content_type;
	byte_vec body;
};

/* Builds the POST request for `upload`. `labels` is a result of upload_labels_create(). */
typedef struct http_request build_request_fn(const string_vec *labels, const struct upload *upload);

static inline void http_request_free(struct http_request *request)
{
	string_vec_free(&request->query);
	vec_free(&request->body);
}
