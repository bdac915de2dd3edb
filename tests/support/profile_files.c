/* Implements the in-memory output files. */
#include "support/profile_files.h"

#include <sys/mman.h>

#include "base/file.h"
#include "profile_file/reader.h"
#include "support/test.h"

int memory_files_add(struct memory_files *files)
{
	int file_fd = memfd_create("profile", MFD_CLOEXEC);

	vec_push(&files->fds, file_fd);
	return file_fd;
}

void memory_files_free(struct memory_files *files)
{
	vec_foreach(file_fd, &files->fds)
		close_and_reset_fd(file_fd);
	vec_free(&files->fds);
	vec_free(&files->rotation_realtimes_ns);
}

static struct error *rotate_file(void *context, uint64_t realtime_ns, int *ret_fd)
{
	struct memory_files *files = context;

	vec_push(&files->rotation_realtimes_ns, realtime_ns);
	*ret_fd = memory_files_add(files);
	return nullptr;
}

struct file_rotator memory_files_get_rotator(struct memory_files *files)
{
	return (struct file_rotator){ .rotate_file = rotate_file, .context = files };
}

struct profile *memory_files_load(const struct memory_files *files, size_t index)
{
	AUTO_VEC(byte_vec) bytes = {};
	struct profile *profile = profile_create();
	struct error *warning;

	assert_true(index < files->fds.count);
	assert_int_equal(lseek(files->fds.items[index], 0, SEEK_SET), 0);
	assert_ok(file_read_to_end(files->fds.items[index], GIB, &bytes));
	assert_ok(profile_file_read(bytes.items, bytes.count, profile, &warning));
	assert_ok(warning);
	return profile;
}
