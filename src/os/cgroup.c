/* Reads the cgroup v2 hierarchy through cgroupfs. */
#include "os/cgroup.h"

#include <errno.h>
#include <fts.h>
#include <mntent.h>
#include <stdio.h>

#include "base/file.h"
#include "base/string.h"

/* Returns the first cgroup2 mount point, or nullptr. The caller frees the path. */
static char *find_mount_point(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return nullptr;

	char *mount_point = nullptr;
	char line[4 * KIB];
	struct mntent entry;

	while (!mount_point && getmntent_r(mounts, &entry, line, sizeof(line)))
		if (strcmp(entry.mnt_type, "cgroup2") == 0)
			mount_point = xstrdup(entry.mnt_dir);
	endmntent(mounts);
	return mount_point;
}

struct error *cgroup_open(const char *path, int *ret_fd)
{
	bool is_full_path = string_starts_with(path, "/sys/fs/cgroup");
	AUTO_FREE char *prefix = is_full_path ? xstrdup("") : find_mount_point();

	if (!prefix)
		return error_create("cannot open the cgroup %s: no cgroup2 file system is mounted",
				    path);

	AUTO_FREE char *full_path = xasprintf("%s/%s", prefix, path);
	int cgroup_fd = open(full_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (cgroup_fd < 0)
		return error_from_errno(errno, "cannot open the cgroup %s", path);
	*ret_fd = cgroup_fd;
	return nullptr;
}

static void append_member_pids(const char *directory_path, u32_vec *pids)
{
	AUTO_FREE char *lines = file_read_text("%s/cgroup.procs", directory_path);

	for (char *remaining = lines; remaining && *remaining;)
		vec_push(pids, strtoul(strsep(&remaining, "\n"), nullptr, 10));
}

u32_vec cgroup_list_processes(int cgroup_fd)
{
	AUTO_FREE char *root_path = xasprintf("/proc/self/fd/%d", cgroup_fd);
	char *root_paths[] = { root_path, nullptr };
	FTS *traversal = check_allocation(
		fts_open(root_paths, FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR, nullptr));
	u32_vec pids = {};

	for (const FTSENT *entry = fts_read(traversal); entry; entry = fts_read(traversal))
		if (entry->fts_info == FTS_D)
			append_member_pids(entry->fts_path, &pids);
	fts_close(traversal);
	return pids;
}
