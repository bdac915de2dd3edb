/* Helpers for files, directories and file descriptors. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "base/vec.h"

static inline void close_and_reset_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
#define AUTO_CLOSE AUTO(close_and_reset_fd)

/* Returns `fd` and sets the variable to -1, which transfers ownership. */
#define MOVE_FD(fd)                \
	({                         \
		int moved_ = (fd); \
		(fd) = -1;         \
		moved_;            \
	})

/* The `root_fd` that selects sonde's own root and working directory. */
constexpr int HOST_ROOT_FD = -1;

/*
 * Opens `path`, which comes from a recording or a target, for reading. The path and its symbolic
 * links are resolved inside the directory `root_fd`. Any other type than a regular file is rejected
 * before it is opened, so a FIFO cannot block and no device driver is called. Returns the
 * descriptor, or -1 with errno set.
 */
int file_open_regular(int root_fd, const char *path);

bool file_is_directory(int fd);

/* Returns whether the process can open `count` more files. */
bool file_has_spare_descriptors(unsigned count);

/* A vec that owns its strings. */
typedef VEC(char *) string_vec;

void string_vec_free(string_vec *strings);
#define AUTO_STRING_VEC AUTO(string_vec_free)

/*
 * Returns the sorted names in the directory `path` that match the glob `pattern`. The result is
 * empty if the directory cannot be read.
 */
string_vec file_list_directory(const char *path, const char *pattern);

/*
 * Appends the remaining data of `fd` to `bytes`, followed by a NUL that `count` excludes. Fails if
 * `bytes` grows beyond `max_size`.
 */
[[nodiscard]] struct error *file_read_to_end(int fd, size_t max_size, byte_vec *bytes);

/*
 * Returns the content of the small text file, such as one in /proc, at the formatted path, or
 * nullptr on failure. The caller frees it.
 */
char *file_read_text(const char *format, ...) PRINTF_LIKE(1);

/* Returns the decimal number at the start of the file, or `default_value` if it is unreadable. */
long file_read_number(const char *path, long default_value);

[[nodiscard]] struct error *file_write_all(int fd, const void *bytes, size_t size);

/*
 * Copies the first `size` bytes of the file `source_fd` to the current offset of `destination_fd`.
 * Returns false with errno set on failure.
 */
bool file_copy_data(int source_fd, int destination_fd, off_t size);

/*
 * Opens the directory `path` for reading. If `is_default_path` is set, sonde chose the name, and a
 * symbolic link there is rejected.
 */
[[nodiscard]] struct error *file_open_output_directory(const char *path, bool is_default_path,
						       int *ret_fd);

struct mapped_file {
	void *bytes;
	size_t size;
};

/* Maps `fd` read-only. A file without a size, such as a device, gives an empty mapping. */
[[nodiscard]] struct error *file_map(int fd, struct mapped_file *ret);
void file_unmap(struct mapped_file *file);

/*
 * Makes the pages of a mapped file that another process truncates read as zeros instead of raising
 * SIGBUS. Readers detect the change by the size and modification time of the file.
 */
void file_install_sigbus_handler(void);
/* That handler, for a caller that installs its own. Any other SIGBUS terminates the process. */
void file_handle_sigbus(int signal_number, siginfo_t *info, void *context);
