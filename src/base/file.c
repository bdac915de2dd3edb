/* Opens, reads, writes and maps files. */
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

constexpr size_t READ_SIZE = 64 * KIB;
constexpr size_t MAX_TEXT_SIZE = 256 * MIB;

static int open_path(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	if (root_fd == HOST_ROOT_FD)
		return open(path, O_PATH | O_CLOEXEC);
	return syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

int file_open_regular(int root_fd, const char *path)
{
	AUTO_CLOSE int path_fd = open_path(root_fd, path);
	struct stat status;
	char link_path[32];

	if (path_fd < 0 || fstat(path_fd, &status))
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	snprintf(link_path, sizeof(link_path), "/proc/self/fd/%d", path_fd);
	int fd = open(link_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	/* Open the file by its path if /proc is not mounted, as in a chroot. */
	if (fd < 0 && errno == ENOENT && root_fd == HOST_ROOT_FD)
		return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd;
}

bool file_is_directory(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_has_spare_descriptors(unsigned count)
{
	if (count == 0)
		return true;

	AUTO_CLOSE int probe_fd = open("/", O_PATH | O_CLOEXEC);
	return probe_fd >= 0 && file_has_spare_descriptors(count - 1);
}

void string_vec_free(string_vec *strings)
{
	vec_foreach(string, strings)
		free(*string);
	vec_free(strings);
}

string_vec file_list_directory(const char *path, const char *pattern)
{
	AUTO_FREE struct dirent **entries = nullptr;
	int count = scandir(path, &entries, nullptr, alphasort);
	string_vec strings = {};

	for (int i = 0; i < count; i++) {
		if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
			vec_push(&strings, xstrdup(entries[i]->d_name));
		free(entries[i]);
	}
	return strings;
}

struct error *file_read_to_end(int fd, size_t max_size, byte_vec *bytes)
{
	for (;;) {
		vec_reserve(bytes, READ_SIZE);
		ssize_t read_size = TEMP_FAILURE_RETRY(
			read(fd, bytes->items + bytes->count, bytes->capacity - bytes->count - 1));

		if (read_size < 0)
			return error_from_errno(errno, "cannot read");
		bytes->count += read_size;
		bytes->items[bytes->count] = '\0';
		if (bytes->count > max_size)
			return error_create("cannot read: the size exceeds the limit of %zu MiB",
					    (size_t)(max_size / MIB));
		if (!read_size)
			return nullptr;
	}
}

char *file_read_text(const char *format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGUMENTS(format);

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return nullptr;

	AUTO_VEC(byte_vec) bytes = {};
	struct error *error = file_read_to_end(fd, MAX_TEXT_SIZE, &bytes);
	char *text = error ? nullptr : (char *)MOVE_POINTER(bytes.items);

	error_free(error);
	return text;
}

long file_read_number(const char *path, long default_value)
{
	AUTO_FREE char *text = file_read_text("%s", path);

	return text ? strtol(text, nullptr, 10) : default_value;
}

struct error *file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t offset = 0; offset < size;) {
		ssize_t written_size =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + offset, size - offset));

		if (written_size < 0)
			return error_from_errno(errno, "cannot write");
		offset += written_size;
	}
	return nullptr;
}

bool file_copy_data(int source_fd, int destination_fd, off_t size)
{
	for (off_t offset = 0; offset < size;) {
		ssize_t copied_size = sendfile(destination_fd, source_fd, &offset, size - offset);

		if (!copied_size)
			errno = ENODATA;
		if (copied_size <= 0)
			return false;
	}
	return true;
}

struct error *file_open_output_directory(const char *path, bool is_default_path, int *ret_fd)
{
	struct stat status;

	*ret_fd =
		open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_default_path ? O_NOFOLLOW : 0));
	if (*ret_fd >= 0)
		return nullptr;

	int open_errno = errno;

	if (is_default_path && lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
		return error_create(
			"the default directory is a symbolic link: pass -o %s to follow it", path);
	return error_from_errno(open_errno, "cannot open the directory");
}

struct error *file_map(int fd, struct mapped_file *ret)
{
	struct stat status;

	*ret = (struct mapped_file){ .bytes = "" };
	if (fstat(fd, &status) || !status.st_size)
		return nullptr;

	void *bytes = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return error_from_errno(errno, "cannot map %zu bytes into memory",
					(size_t)status.st_size);
	*ret = (struct mapped_file){ .bytes = bytes, .size = status.st_size };
	return nullptr;
}

void file_unmap(struct mapped_file *file)
{
	if (file->size)
		munmap(file->bytes, file->size);
}

void file_handle_sigbus(int signal_number, siginfo_t *info, void *)
{
	uintptr_t page_size = getauxval(AT_PAGESZ);
	void *page = (void *)((uintptr_t)info->si_addr & ~(page_size - 1));

	if (info->si_code == BUS_ADRERR &&
	    mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
		    page)
		return;
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

void file_install_sigbus_handler(void)
{
	struct sigaction action = { .sa_sigaction = file_handle_sigbus, .sa_flags = SA_SIGINFO };

	sigaction(SIGBUS, &action, nullptr);
}
