/* Reads the head of an input, and replaces a compressed input with its content. */
#include "import/input_file.h"

#include <errno.h>

#include "base/file.h"

bool input_file_is_standard_input(const char *path)
{
	return strcmp(path, "-") == 0;
}

struct error *input_file_open(struct input_file *file, const char *path)
{
	*file = (struct input_file){ .fd = input_file_is_standard_input(path)
						   ? dup(STDIN_FILENO)
						   : open(path, O_RDONLY | O_CLOEXEC) };
	if (file->fd < 0)
		return error_from_errno(errno, "cannot open %s", path);
	file->is_directory = file_is_directory(file->fd);
	return nullptr;
}

static struct error *read_head(int input_fd, byte_vec *head)
{
	head->count = 0;
	vec_reserve(head, FILE_HEAD_SIZE);
	while (head->count < FILE_HEAD_SIZE) {
		ssize_t read_size =
			read(input_fd, head->items + head->count, FILE_HEAD_SIZE - head->count);

		if (read_size < 0)
			return error_from_errno(errno, "cannot read");
		if (read_size == 0)
			break;
		head->count += read_size;
	}
	return head->count ? nullptr : error_create("the file is empty");
}

struct error *input_file_read_head(struct input_file *file, check_head_fn *check_head)
{
	struct decompressed_file content;

	if (file->is_directory)
		return nullptr;
	TRY(read_head(file->fd, &file->head));
	if (!decompress_has_magic(file->head.items, file->head.count))
		return nullptr;
	TRY(decompress_file(file->fd, &file->head, check_head, &content));
	close(file->fd);
	file->fd = content.fd;
	file->compressed_size = content.compressed_size;
	file->warning = content.warning;
	return read_head(file->fd, &file->head);
}

struct error *input_file_open_regular(struct input_file *file, const char *path)
{
	*file = (struct input_file){ .fd = file_open_regular(HOST_ROOT_FD, path) };
	if (file->fd < 0)
		return error_from_errno(errno, "cannot open %s, which must be a regular file",
					path);
	TRY(error_wrap(input_file_read_head(file, nullptr), "%s", path));
	lseek(file->fd, 0, SEEK_SET);
	return nullptr;
}

void input_file_close(struct input_file *file)
{
	close_and_reset_fd(&file->fd);
	vec_free(&file->head);
	error_free(MOVE_POINTER(file->warning));
}
