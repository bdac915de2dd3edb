/* Maps the errno values of perf_event_open(2) and mmap(2) to diagnostics. */
#include "event/open_error.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "os/capabilities.h"

/* The upstream default. Above it, Debian's kernels deny perf events to unprivileged users. */
constexpr long DEFAULT_PARANOID_LEVEL = 2;

/*
 * Calls perf_event_open() with invalid flags. The kernel validates the flags before it checks any
 * permission, so an error other than EINVAL comes from a seccomp filter.
 */
static bool is_blocked_by_seccomp(void)
{
	return prctl(PR_GET_SECCOMP) > 0 &&
	       syscall(SYS_perf_event_open, nullptr, 0, -1, -1, -1UL) < 0 && errno != EINVAL;
}

struct perf_permissions perf_permissions_read(const struct scope *scope)
{
	return (struct perf_permissions){
		.scope_kind = scope ? scope->kind : SCOPE_COMMAND,
		.paranoid_level = file_read_number("/proc/sys/kernel/perf_event_paranoid",
						   DEFAULT_PARANOID_LEVEL),
		.has_seccomp_filter = is_blocked_by_seccomp(),
		.is_privileged = capability_is_effective(CAP_PERFMON) ||
				 capability_is_effective(CAP_SYS_ADMIN),
	};
}

static struct error *format_permission_error(const char *event_name,
					     const struct perf_permissions *permissions)
{
	if (!permissions->is_privileged && !scope_kind_follows_threads(permissions->scope_kind))
		return error_create("permission denied: an unprivileged user may not monitor a "
				    "cgroup or a CPU.\n"
				    "Run sonde with sudo, or with CAP_PERFMON.");
	if (permissions->paranoid_level > DEFAULT_PARANOID_LEVEL)
		return error_create(
			"permission denied: kernel.perf_event_paranoid is %ld, which restricts "
			"perf events to root.\n"
			"Run sonde with sudo, or let users sample their own programs:\n"
			"  sudo sysctl kernel.perf_event_paranoid=2",
			permissions->paranoid_level);
	if (permissions->is_privileged)
		return error_create(
			"permission denied for %s although sonde has CAP_PERFMON. Either the "
			"capability applies only in a user namespace, or SELinux, AppArmor or "
			"kernel "
			"lockdown denies perf_event_open.",
			event_name);
	if (permissions->scope_kind != SCOPE_COMMAND)
		return error_create(
			"permission denied for %s: unprivileged users may attach only to their "
			"own processes,\n"
			"and only in user mode. Run sonde with sudo.",
			event_name);
	return error_create("permission denied for %s: kernel.perf_event_paranoid is %ld, which "
			    "denies this event to an unprivileged user.\n"
			    "Run sonde with sudo, or with CAP_PERFMON.",
			    event_name, permissions->paranoid_level);
}

struct error *format_event_open_error(int errno_value, const char *event_name,
				      const struct perf_permissions *permissions)
{
	if (permissions->has_seccomp_filter)
		return error_create(
			"permission denied: a seccomp filter blocks perf_event_open.\n"
			"Start a Docker or Podman container with --cap-add PERFMON. In a "
			"systemd unit, add\n"
			"perf_event_open to SystemCallFilter.");
	if (errno_value == ENOENT && permissions->scope_kind == SCOPE_CGROUP)
		return error_create("cannot open %s: the cgroup lacks the perf_event controller, "
				    "or this machine does not support the event",
				    event_name);
	switch (errno_value) {
	case EACCES:
	case EPERM:
		return format_permission_error(event_name, permissions);
	case ESRCH:
		return error_create("cannot open %s: the target has exited", event_name);
	case ENOSYS:
		return error_create("cannot open %s: this kernel or sandbox has no perf events",
				    event_name);
	case ENOENT:
	case ENODEV:
	case ENXIO:
	case EOPNOTSUPP:
		return error_create("this machine cannot sample or count %s; `sonde list` shows "
				    "the supported events",
				    event_name);
	case EMFILE:
		return error_create(
			"too few file descriptors for %s; raise the limit with `ulimit -n`",
			event_name);
	default:
		return error_from_errno(errno_value, "cannot open %s", event_name);
	}
}

struct error *event_explain_open_error(struct error *cause, const char *event_name,
				       const struct scope *scope)
{
	if (!cause || !cause->errno_value)
		return error_wrap(cause, "cannot open %s", event_name);

	struct perf_permissions permissions = perf_permissions_read(scope);
	struct error *error = format_event_open_error(cause->errno_value, event_name, &permissions);

	error_free(cause);
	return error;
}

struct error *event_explain_ring_error(struct error *cause)
{
	if (cause->errno_value != EPERM)
		return error_wrap(cause, "cannot create the perf ring buffers");
	error_free(cause);
	return error_create(
		"cannot map the perf ring buffers: the locked memory limit is exhausted.\n"
		"Raise the limit with `ulimit -l 8192`, or end your other recordings, which share\n"
		"kernel.perf_event_mlock_kb.");
}
