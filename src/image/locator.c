/* Implements each kind of source in which the file of an ELF image can be found. */
#include "image/locator.h"

#include <assert.h>

#include "base/file.h"
#include "base/string.h"
#include "image/perf_cache.h"
#include "image/vdso.h"

/*
 * `cp -p` overwrites a file but keeps its inode and sets an old mtime, so the ctime counts too.
 * The exception is a file with several links: adding one, as perf's cache does, updates the ctime.
 */
static bool was_written_after(int file_fd, uint64_t realtime_ns)
{
	struct stat status;

	if (fstat(file_fd, &status) != 0)
		return false;
	return locator_convert_file_time_to_ns(status.st_mtim) > realtime_ns ||
	       (status.st_nlink == 1 &&
		locator_convert_file_time_to_ns(status.st_ctim) > realtime_ns);
}

static void try_path(struct image *image, const struct file_source *source)
{
	AUTO_CLOSE int file_fd = file_open_regular(source->file.root_fd, source->file.path);

	if (source->file.is_write_time_checked &&
	    was_written_after(file_fd, source->file.mmap_realtime_ns))
		image->state = IMAGE_CHANGED;
	else
		image_verify_and_attach_fd(image, MOVE_FD(file_fd));
}

/* A copy has another inode than the mapped file, so only the ids and the mapping can verify it. */
static bool try_copy(struct image *image, int root_fd, const char *path)
{
	uint64_t mapped_inode = image->elf.inode;

	image->elf.inode = 0;

	bool is_found = image_verify_and_attach_fd(image, file_open_regular(root_fd, path));

	image->elf.inode = mapped_inode;
	return is_found;
}

static void try_sysroot(struct image *image, const char *sysroot)
{
	AUTO_CLOSE int root_fd = sysroot ? open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	if (root_fd < 0 || !try_copy(image, root_fd, image->path))
		return;
	close_and_reset_fd(&image->root_fd);
	image->root_fd = MOVE_FD(root_fd);
}

static void try_search_path(struct image *image, const char *search_path)
{
	AUTO_FREE char *directories = search_path ? xstrdup(search_path) : nullptr;
	char *remaining = directories;

	while (remaining && image->state != IMAGE_FOUND) {
		const char *directory = strsep(&remaining, ",");
		AUTO_FREE char *path =
			xasprintf("%s/%s", directory, path_get_basename(image->path));

		try_copy(image, HOST_ROOT_FD, path);
	}
}

static int open_cached_file(const struct image *image)
{
	return perf_cache_open_file(&image->build_id, locator_is_vdso(image) ? "vdso" : "elf");
}

/* A 32-bit vDSO differs from the vDSO of this process, so only a live target can supply it. */
static int open_vdso(const struct image *image, const struct file_source *source)
{
	if (!locator_is_vdso(image))
		return -1;
	if (!image->elf.is_32_bit)
		return vdso_open_host();
	if (!source->vdso.size_bytes)
		return -1;
	return vdso_open_process(source->vdso.pid, source->vdso.address, source->vdso.size_bytes);
}

static int fetch_executable(const struct image *image, struct debuginfod_session *debuginfod)
{
	return debuginfod_session_fetch(debuginfod, DEBUGINFOD_ARTIFACT_EXECUTABLE,
					&image->build_id, image->path);
}

static void try_source(struct image *image, const struct file_source *source)
{
	switch (source->kind) {
	case FILE_SOURCE_PATH:
		try_path(image, source);
		break;
	case FILE_SOURCE_SYSROOT:
		try_sysroot(image, source->sysroot);
		break;
	case FILE_SOURCE_SEARCH_PATH:
		try_search_path(image, source->search_path);
		break;
	case FILE_SOURCE_PERF_CACHE:
		image_verify_and_attach_fd(image, open_cached_file(image));
		break;
	case FILE_SOURCE_VDSO:
		image_verify_and_attach_fd(image, open_vdso(image, source));
		break;
	case FILE_SOURCE_DEBUGINFOD:
		image_verify_and_attach_fd(image, fetch_executable(image, source->debuginfod));
		break;
	}
}

void locator_find_file(struct image *image, const struct file_source *sources, size_t source_count)
{
	assert(image->kind == IMAGE_ELF);
	for (size_t i = 0; i < source_count && image->state != IMAGE_FOUND; i++) {
		const struct file_source *source = &sources[i];
		enum image_state previous_state = image->state;

		if (source->is_disabled ||
		    (source->is_skipped_if_changed && previous_state == IMAGE_CHANGED))
			continue;
		try_source(image, source);
		if (source->is_mismatch_ignored && image->state != IMAGE_FOUND)
			image->state = previous_state;
	}
}
