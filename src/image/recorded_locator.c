/* Locates the images of a perf.data file when a sample first needs them. */
#include "image/recorded_locator.h"

#include <elf.h>
#include <errno.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/string.h"
#include "image/locator.h"
#include "image/perf_cache.h"

constexpr char KERNEL_IMAGE_NAME[] = "[kernel.kallsyms]";

/* `perf record --threads` writes a directory, whose file "data" it finishes last. */
static uint64_t read_recording_end_time(int data_fd)
{
	const char *file_name = file_is_directory(data_fd) ? "data" : "";
	struct stat status;

	if (fstatat(data_fd, file_name, &status, AT_EMPTY_PATH) != 0 || !S_ISREG(status.st_mode))
		return UINT64_MAX;
	return locator_convert_file_time_to_ns(status.st_mtim);
}

struct error *recorded_locator_open(struct recorded_locator *locator,
				    const struct perf_data_header *header, int data_fd,
				    const struct recorded_search_paths *paths)
{
	AUTO_CLOSE int symfs_fd = HOST_ROOT_FD;

	*locator = (struct recorded_locator){
		.header = header,
		.paths = *paths,
		.symfs_fd = HOST_ROOT_FD,
		.kallsyms_fd = -1,
		.end_realtime_ns = read_recording_end_time(data_fd),
	};
	if (paths->symfs) {
		symfs_fd = open(paths->symfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (symfs_fd < 0)
			return error_from_errno(errno, "cannot open --symfs %s", paths->symfs);
	}
	if (paths->kallsyms) {
		locator->kallsyms_fd = file_open_regular(HOST_ROOT_FD, paths->kallsyms);
		if (locator->kallsyms_fd < 0)
			return error_from_errno(errno, "cannot open --kallsyms %s",
						paths->kallsyms);
	}
	locator->symfs_fd = MOVE_FD(symfs_fd);
	return nullptr;
}

void recorded_locator_close(struct recorded_locator *locator)
{
	close_and_reset_fd(&locator->symfs_fd);
	close_and_reset_fd(&locator->kallsyms_fd);
	free(locator->ref_reloc_symbol);
}

/* perf appends the symbol to the mapping's name, and stores its address as the file offset. */
bool recorded_locator_handle_kernel_mmap(struct recorded_locator *locator,
					 const struct mmap_event *mmap_event)
{
	if (!mmap_event->is_kernel || !string_starts_with(mmap_event->path, KERNEL_IMAGE_NAME))
		return false;
	free(locator->ref_reloc_symbol);
	locator->ref_reloc_symbol = xstrdup(mmap_event->path + strlen(KERNEL_IMAGE_NAME));
	locator->ref_reloc_address = mmap_event->file_offset;
	locator->kernel_build_id = mmap_event->build_id;
	return true;
}

static bool was_recorded_on_this_host(const struct perf_data_header *header)
{
	struct utsname system;

	return header->host && header->kernel_release && uname(&system) == 0 &&
	       strcmp(header->host, system.nodename) == 0 &&
	       strcmp(header->kernel_release, system.release) == 0;
}

/* Returns the build id that the HEADER_BUILD_ID feature lists for `image`, or an unknown id. */
static struct build_id find_header_build_id(const struct perf_data_header *header,
					    const struct image *image)
{
	vec_foreach(entry, &header->build_ids) {
		bool is_kernel = entry->is_kernel && (strcmp(entry->path, KERNEL_IMAGE_NAME) == 0 ||
						      strstr(entry->path, "vmlinux"));

		if (image->kind == IMAGE_KERNEL ? is_kernel : strcmp(entry->path, image->path) == 0)
			return entry->id;
	}
	return (struct build_id){};
}

static struct build_id read_running_kernel_build_id(void)
{
	AUTO_CLOSE int notes_fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[4 * KIB];
	ssize_t notes_size = read(notes_fd, notes, sizeof(notes));
	struct cursor cursor = cursor_create(notes, MAX(notes_size, 0), false);

	while (cursor_get_remaining(&cursor)) {
		uint64_t name_size = cursor_read_u32(&cursor);
		uint64_t descriptor_size = cursor_read_u32(&cursor);
		uint32_t type = cursor_read_u32(&cursor);
		const char *name = cursor_read_bytes(&cursor, ALIGN_UP(name_size, 4));
		const void *descriptor = cursor_read_bytes(&cursor, ALIGN_UP(descriptor_size, 4));

		if (name && descriptor && type == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    memcmp(name, "GNU", name_size) == 0)
			return build_id_from_bytes(descriptor, descriptor_size);
	}
	return (struct build_id){};
}

static bool is_recorded_kernel_running(const struct perf_data_header *header,
				       const struct build_id *recorded_id)
{
	struct build_id running_id = read_running_kernel_build_id();

	if (recorded_id->size && running_id.size)
		return build_id_matches(recorded_id, &running_id);
	return was_recorded_on_this_host(header);
}

static void locate_kernel_symbols(const struct recorded_locator *locator, struct image *image)
{
	struct build_id build_id = locator->kernel_build_id.size
					   ? locator->kernel_build_id
					   : find_header_build_id(locator->header, image);

	if (strcmp(image->path, KERNEL_IMAGE_NAME) == 0)
		image->build_id = build_id;
	if (locator->ref_reloc_symbol && *locator->ref_reloc_symbol && locator->ref_reloc_address) {
		image->kernel.ref_reloc_symbol = xstrdup(locator->ref_reloc_symbol);
		image->kernel.ref_reloc_address = locator->ref_reloc_address;
	}
	if (locator->kallsyms_fd >= 0) {
		image->fd = dup(locator->kallsyms_fd);
		return;
	}
	/* Without a relocation symbol, the KASLR offset of any other symbol list is unknown. */
	if (!image->kernel.ref_reloc_symbol)
		return;
	image->fd = perf_cache_open_file(&build_id, "kallsyms");
	if (image->fd >= 0)
		return;
	image->kernel.has_other_modules = !was_recorded_on_this_host(locator->header);
	if (is_recorded_kernel_running(locator->header, &build_id))
		image->fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
}

/* Returns an upper bound on the CLOCK_REALTIME time of the current event. */
static uint64_t get_event_realtime_ns(const struct recorded_locator *locator)
{
	const struct perf_data_header *header = locator->header;

	if (!header->reference_realtime_ns ||
	    locator->event_timestamp_ns < header->reference_timestamp_ns)
		return locator->end_realtime_ns;
	return header->reference_realtime_ns +
	       (locator->event_timestamp_ns - header->reference_timestamp_ns);
}

/*
 * Without a build id, a file is accepted only if it is the inode that was mapped and has not been
 * written since, or if the user supplied it. A file from --image-path then replaces a missing file,
 * but not a changed one.
 */
static void locate_elf_file(const struct recorded_locator *locator, struct image *image)
{
	if (!image->build_id.size)
		image->build_id = find_header_build_id(locator->header, image);

	bool has_path = image->path[0] == '/';
	bool has_build_id = image->build_id.size != 0;
	bool can_use_host_files = has_build_id || was_recorded_on_this_host(locator->header);
	const struct file_source sources[] = {
		{ .kind = FILE_SOURCE_SYSROOT,
		  .is_disabled = !has_path,
		  .sysroot = locator->paths.archive },
		{ .kind = FILE_SOURCE_SYSROOT,
		  .is_disabled = !has_path,
		  .sysroot = locator->paths.symfs },
		{ .kind = FILE_SOURCE_PATH,
		  .is_disabled = !has_path || locator->paths.symfs ||
				 !(can_use_host_files || image->elf.inode),
		  .file = { .root_fd = HOST_ROOT_FD,
			    .path = image->path,
			    .is_write_time_checked = !has_build_id,
			    .mmap_realtime_ns = get_event_realtime_ns(locator) } },
		{ .kind = FILE_SOURCE_SEARCH_PATH,
		  .is_skipped_if_changed = !image_has_identity(image),
		  .search_path = locator->paths.image_path },
		{ .kind = FILE_SOURCE_PERF_CACHE },
		{ .kind = FILE_SOURCE_VDSO,
		  .is_disabled = !can_use_host_files,
		  .is_skipped_if_changed = true,
		  .is_mismatch_ignored = true },
	};

	locator_find_file(image, sources, ARRAY_SIZE(sources));
	image->elf.is_identity_assumed =
		!has_build_id && !image->elf.inode && image->root_fd == HOST_ROOT_FD;
}

static void locate_perf_map(const struct recorded_locator *locator, struct image *image)
{
	image->jit.is_from_perf_data = true;
	vec_foreach(event, &locator->header->events)
		if (!event_attr_has_flag(&event->attr, ATTR_USE_CLOCKID))
			image->jit.has_other_clock = true;
	if (locator->paths.symfs) {
		image->jit.owner_uid = ANY_OWNER_UID;
		return;
	}
	image->jit.owner_uid = geteuid();
	/* On this host, a pid that was recorded on another host names an unrelated process. */
	if (locator->header->host && !was_recorded_on_this_host(locator->header))
		image->state = IMAGE_MISSING;
}

static void locate_image(void *context, struct image *image)
{
	const struct recorded_locator *locator = context;

	if (locator->symfs_fd != HOST_ROOT_FD)
		image->root_fd = dup(locator->symfs_fd);
	if (image->kind == IMAGE_KERNEL)
		locate_kernel_symbols(locator, image);
	else if (image->kind == IMAGE_ELF)
		locate_elf_file(locator, image);
	else
		locate_perf_map(locator, image);
}

struct image_locator recorded_locator_get_callbacks(struct recorded_locator *locator)
{
	return (struct image_locator){ .on_first_use = locate_image, .context = locator };
}
