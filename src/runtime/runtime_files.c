/* File operations relative to the /tmp of a profiled process. */
#include "runtime/runtime_files.h"

#include <sys/stat.h>

#include "base/file.h"

int runtime_files_open_tmp(uint32_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/root/tmp", pid);

	return open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

bool runtime_files_has_perf_map(int tmp_fd, uint32_t inner_pid)
{
	AUTO_FREE char *name = xasprintf("perf-%u.map", inner_pid);

	return faccessat(tmp_fd, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

void runtime_files_remove_if_new(int directory_fd, uint64_t start_realtime_ns, const char *format,
				 ...)
{
	AUTO_FREE char *name = FORMAT_ARGUMENTS(format);
	struct stat status;

	if (fstatat(directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return;
	if (status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec >= start_realtime_ns)
		unlinkat(directory_fd, name, 0);
}
