/* The NAME=VALUE labels that accompany each uploaded profile. */
#pragma once

#include "base/file.h"
#include "base/string.h"

#define SERVICE_LABEL_PREFIX "service_name="

/*
 * Validates `user_labels`, and stores a copy in `*ret` with defaults for service_name and host. On
 * success, the caller frees `*ret`.
 */
[[nodiscard]] struct error *upload_labels_create(const string_ref_vec *user_labels,
						 string_vec *ret);

/* Returns the value of the label whose name is the text before the '=' in `label`, or nullptr. */
const char *upload_labels_find_value(const string_vec *labels, const char *label);

/*
 * Returns a copy of `labels` with the label sonde_event=`event_name`, unless that is nullptr. The
 * caller frees the result.
 */
string_vec upload_labels_add_event(const string_vec *labels, const char *event_name);
