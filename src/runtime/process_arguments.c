/* Reads /proc/PID/cmdline and /proc/PID/environ. */
#include "runtime/process_arguments.h"

#include <fnmatch.h>

#include "base/file.h"

/* Returns whether a string of the NUL-separated file /proc/`pid`/`file_name` matches `pattern`. */
static bool has_matching_string(uint32_t pid, const char *file_name, const char *pattern)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/%s", pid, file_name);
	AUTO_CLOSE int file_fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_VEC(byte_vec) content = {};

	error_free(file_read_to_end(file_fd, 16 * MIB, &content));
	for (size_t offset = 0; offset < content.count;) {
		const char *string = (const char *)content.items + offset;

		if (fnmatch(pattern, string, FNM_EXTMATCH) == 0)
			return true;
		offset += strlen(string) + 1;
	}
	return false;
}

bool process_has_argument(uint32_t pid, const char *pattern)
{
	return has_matching_string(pid, "cmdline", pattern);
}

bool process_has_argument_or_variable(uint32_t pid, const char *pattern)
{
	return process_has_argument(pid, pattern) || has_matching_string(pid, "environ", pattern);
}
