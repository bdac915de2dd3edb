/* Validates upload labels and adds the defaults. */
#include "upload/labels.h"

#include <fnmatch.h>
#include <sys/utsname.h>

#define EVENT_LABEL_PREFIX "sonde_event="

constexpr char LABEL_PATTERN[] = "[a-zA-Z]*([a-zA-Z0-9_])=+([!{},=])";

const char *upload_labels_find_value(const string_vec *labels, const char *label)
{
	size_t prefix_length = strcspn(label, "=") + 1;

	vec_foreach(candidate, labels) {
		if (strncmp(*candidate, label, prefix_length) == 0)
			return *candidate + prefix_length;
	}
	return nullptr;
}

struct error *upload_labels_create(const string_ref_vec *user_labels, string_vec *ret)
{
	AUTO_STRING_VEC string_vec labels = {};
	struct utsname system_name;

	vec_foreach(label, user_labels) {
		if (fnmatch(LABEL_PATTERN, *label, FNM_EXTMATCH) != 0)
			return error_create(
				"invalid --label '%s': expected NAME=VALUE, with a name of "
				"letters, digits and _ and a value without { } , or =",
				*label);
		if (string_starts_with(*label, EVENT_LABEL_PREFIX))
			return error_create("invalid --label '%s': reserved label name", *label);
		if (upload_labels_find_value(&labels, *label))
			return error_create("invalid --label '%s': duplicate label name", *label);
		vec_push(&labels, xstrdup(*label));
	}
	if (!upload_labels_find_value(&labels, SERVICE_LABEL_PREFIX))
		vec_push(&labels, xstrdup(SERVICE_LABEL_PREFIX "sonde"));
	if (!upload_labels_find_value(&labels, "host=") && uname(&system_name) == 0)
		vec_push(&labels, xasprintf("host=%s", system_name.nodename));
	*ret = labels;
	labels = (string_vec){};
	return nullptr;
}

string_vec upload_labels_add_event(const string_vec *labels, const char *event_name)
{
	string_vec result = {};

	vec_foreach(label, labels)
		vec_push(&result, xstrdup(*label));
	if (!event_name)
		return result;

	AUTO_FREE char *value = xstrdup(event_name);

	/* An event such as cpu/event=0x3c,umask=0/ has characters that delimit labels. */
	for (char *delimiter = value; (delimiter = strpbrk(delimiter, "{},="));)
		*delimiter = '_';
	vec_push(&result, xasprintf(EVENT_LABEL_PREFIX "%s", value));
	return result;
}
