/* Looks up and lists the kernel's tracepoints in tracefs. */
#include <errno.h>
#include <sys/mount.h>

#include "base/file.h"
#include "event/sources.h"

/* Opens the root of tracefs. If tracefs is not mounted, a privileged user gets a detached mount. */
static struct error *open_tracefs(int *ret_fd)
{
	*ret_fd = open("/sys/kernel/tracing/events/..", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (*ret_fd >= 0)
		return nullptr;

	AUTO_CLOSE int context_fd = fsopen("tracefs", FSOPEN_CLOEXEC);
	if (context_fd >= 0 && fsconfig(context_fd, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0)
		*ret_fd = fsmount(context_fd, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	if (*ret_fd < 0)
		return error_from_errno(
			errno, "tracepoints need tracefs, which usually only root may read");
	return nullptr;
}

struct error *tracepoint_find_event(const char *name, struct perf_event_attr *attr,
				    bool *ret_exists)
{
	AUTO_CLOSE int tracefs_fd = -1;
	int subsystem_length = strcspn(name, ":");
	const char *event_name = name + subsystem_length + 1;

	TRY(open_tracefs(&tracefs_fd));

	AUTO_FREE char *id = file_read_text("/proc/self/fd/%d/events/%.*s/%s/id", tracefs_fd,
					    subsystem_length, name, event_name);
	*ret_exists = id != nullptr;
	if (id) {
		attr->type = PERF_TYPE_TRACEPOINT;
		attr->config = strtoull(id, nullptr, 10);
	}
	return nullptr;
}

struct error *tracepoint_list_events(struct event_visitor visitor)
{
	AUTO_CLOSE int tracefs_fd = -1;

	TRY(open_tracefs(&tracefs_fd));

	AUTO_FREE char *names = file_read_text("/proc/self/fd/%d/available_events", tracefs_fd);
	if (!names)
		return error_from_errno(errno, "cannot read available_events in tracefs");
	for (char *remaining = names; remaining && *remaining;)
		visitor.visit(visitor.context, strsep(&remaining, "\n"), "");
	return nullptr;
}
