/* Locates images through /proc as soon as they are mapped, while the process is still running. */
#include "image/live_locator.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "image/locator.h"
#include "os/procfs.h"

/* Returns the root directory of `pid`, or HOST_ROOT_FD if it is sonde's root or `pid` exited. */
static int open_process_root(uint32_t pid)
{
	AUTO_FREE char *root_path = xasprintf("/proc/%" PRIu32 "/root", pid);
	AUTO_CLOSE int root_fd = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statx process_root, host_root;

	if (root_fd < 0 ||
	    statx(root_fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &process_root) != 0 ||
	    statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &host_root) != 0)
		return HOST_ROOT_FD;

	bool is_host_root = (process_root.stx_mask & STATX_MNT_ID) &&
			    process_root.stx_mnt_id == host_root.stx_mnt_id &&
			    process_root.stx_ino == host_root.stx_ino;

	return is_host_root ? HOST_ROOT_FD : MOVE_FD(root_fd);
}

static void locate_elf_file(struct image *image, uint32_t pid, const struct mmap_event *mmap_event)
{
	bool has_path = image->path[0] == '/';
	AUTO_FREE char *map_files_path =
		xasprintf("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
			  mmap_event->start, mmap_event->start + mmap_event->size);
	AUTO_FREE char *executable_path = xasprintf("/proc/%" PRIu32 "/exe", pid);

	if (has_path)
		image->root_fd = open_process_root(pid);

	const struct file_source sources[] = {
		{ .kind = FILE_SOURCE_PATH,
		  .is_disabled = image->root_fd == HOST_ROOT_FD,
		  .file = { .root_fd = image->root_fd, .path = image->path } },
		{ .kind = FILE_SOURCE_PATH,
		  .is_disabled = !has_path,
		  .file = { .root_fd = HOST_ROOT_FD, .path = image->path } },
		/* These two links also open a deleted file. map_files requires privileges. */
		{ .kind = FILE_SOURCE_PATH,
		  .is_disabled = !has_path,
		  .is_mismatch_ignored = true,
		  .file = { .root_fd = HOST_ROOT_FD, .path = map_files_path } },
		{ .kind = FILE_SOURCE_PATH,
		  .is_disabled = !has_path,
		  .is_mismatch_ignored = true,
		  .file = { .root_fd = HOST_ROOT_FD, .path = executable_path } },
		{ .kind = FILE_SOURCE_VDSO,
		  .vdso = { .pid = pid,
			    .address = mmap_event->start,
			    .size_bytes = mmap_event->size } },
	};

	locator_find_file(image, sources, ARRAY_SIZE(sources));
}

/* Returns a lower bound on the start time of process `pid`, in CLOCK_REALTIME nanoseconds. */
static uint64_t read_process_start_time(uint32_t pid)
{
	constexpr unsigned FIELDS_FROM_COMM_TO_START_TIME = 20;
	/* A process that has already exited is assumed to have started at most this long ago. */
	constexpr uint64_t EXITED_PROCESS_AGE_NS = 10 * NS_PER_S;
	/* Start times and file modification times both have the resolution of a clock tick. */
	constexpr uint64_t TOLERANCE_NS = 20 * NS_PER_MS;
	AUTO_FREE char *stat_text = file_read_text("/proc/%" PRIu32 "/stat", pid);
	const char *field = stat_text ? strrchr(stat_text, ')') : nullptr;
	uint64_t realtime_ns = clock_read_ns(CLOCK_REALTIME);

	for (unsigned i = 0; field && i < FIELDS_FROM_COMM_TO_START_TIME; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return saturating_sub(realtime_ns, EXITED_PROCESS_AGE_NS);

	uint64_t start_boottime_ns =
		strtoull(field, nullptr, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
	uint64_t age_ns = clock_read_ns(CLOCK_BOOTTIME) - start_boottime_ns;

	return saturating_sub(realtime_ns, age_ns + TOLERANCE_NS);
}

/* A process writes its perf map to its own /tmp, and names it after the pid in its namespace. */
static void locate_perf_map(struct image *image, uint32_t pid)
{
	struct procfs_status status;

	image->jit.owner_uid = geteuid();
	image->jit.process_start_realtime_ns = read_process_start_time(pid);
	if (!procfs_read_status(pid, &status))
		return;
	image->jit.owner_uid = status.uid;
	image->root_fd = open_process_root(pid);
	if (image->root_fd != HOST_ROOT_FD) {
		AUTO_FREE char *namespace_path = xasprintf("/proc/%" PRIu32 "/ns/mnt", pid);

		image->jit.mount_namespace_fd = open(namespace_path, O_RDONLY | O_CLOEXEC);
	}
	free(image->path);
	image->path = xasprintf("/tmp/perf-%" PRIu32 ".map", status.innermost_pid);
}

static void locate_kernel_symbols(struct image *image)
{
	image->kernel.is_running = true;
	image->fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
}

static void locate_image(void *, struct image *image, uint32_t pid,
			 const struct mmap_event *mmap_event)
{
	if (image->kind == IMAGE_JIT)
		locate_perf_map(image, pid);
	else if (image->kind == IMAGE_KERNEL)
		locate_kernel_symbols(image);
	else
		locate_elf_file(image, pid, mmap_event);
}

struct image_locator live_locator_get_callbacks(void)
{
	return (struct image_locator){ .on_mmap = locate_image };
}
