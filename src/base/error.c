/* Creates, wraps and frees errors. */
#include "base/error.h"

#include <string.h>

#include "base/memory.h"

struct error *error_create(const char *format, ...)
{
	struct error *error = xcalloc(1, sizeof(*error));

	error->message = FORMAT_ARGUMENTS(format);
	return error;
}

struct error *error_from_errno(int errno_value, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	struct error *error = error_create("%s: %s", context, strerror(errno_value));

	error->errno_value = errno_value;
	return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	if (!error)
		return nullptr;

	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *cause = error->message;
	error->message = xasprintf("%s: %s", context, cause);
	return error;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}
