/* Builds a Pyroscope request: the pprof bytes as the body, and the labels in the query. */
#include "upload/pyroscope.h"

#include <inttypes.h>

#include "upload/labels.h"

/* Returns "name=SERVICE{NAME=VALUE,...}". The caller frees it. */
static char *format_name_parameter(const string_vec *labels)
{
	AUTO_VEC(byte_vec) label_list = {};

	vec_foreach(label, labels) {
		if (!string_starts_with(*label, SERVICE_LABEL_PREFIX))
			string_append_format(&label_list, "%s%s", label_list.count ? "," : "",
					     *label);
	}
	vec_push(&label_list, '\0');
	return xasprintf("name=%s{%s}", upload_labels_find_value(labels, SERVICE_LABEL_PREFIX),
			 (char *)label_list.items);
}

struct http_request pyroscope_build_request(const string_vec *labels, const struct upload *upload)
{
	struct http_request request = { .content_type = "application/octet-stream" };

	vec_push(&request.query, format_name_parameter(labels));
	vec_push(&request.query, xasprintf("from=%" PRIu64, upload->start_realtime_ns / NS_PER_S));
	vec_push(&request.query, xasprintf("until=%" PRIu64, upload->end_realtime_ns / NS_PER_S));
	vec_push(&request.query, xstrdup("format=pprof"));
	vec_push(&request.query, xstrdup("spyName=sonde"));
	vec_append(&request.body, upload->pprof_bytes, upload->pprof_size);
	return request;
}
