/* Builds a Parca request: a JSON WriteRawRequest with the labels and the base64 pprof bytes. */
#include "upload/parca.h"

#include "base/base64.h"
#include "base/json.h"
#include "base/string.h"

static void write_label(struct json_writer *json, const char *label)
{
	AUTO_FREE char *name = xstrndup(label, strcspn(label, "="));

	json_begin_object(json, nullptr);
	json_write_string(json, "name", name);
	json_write_string(json, "value", strchr(label, '=') + 1);
	json_end_object(json);
}

struct http_request parca_build_request(const string_vec *labels, const struct upload *upload)
{
	struct http_request request = { .content_type = "application/json" };
	struct json_writer json = json_begin_document(nullptr, JSON_STYLE_COMPACT);
	AUTO_FREE char *encoded_profile = base64_encode(upload->pprof_bytes, upload->pprof_size);

	json_begin_array(&json, "series");
	json_begin_object(&json, nullptr);
	json_begin_object(&json, "labels");
	json_begin_array(&json, "labels");
	write_label(&json, "__name__=sonde");
	vec_foreach(label, labels)
		write_label(&json, *label);
	json_end_array(&json);
	json_end_object(&json);

	json_begin_array(&json, "samples");
	json_begin_object(&json, nullptr);
	json_write_string(&json, "raw_profile", encoded_profile);
	json_end_object(&json);
	json_end_array(&json);
	json_end_object(&json);
	json_end_array(&json);
	json_write_boolean(&json, "normalized", true);
	request.body = json_end_document_in_memory(&json);
	return request;
}
