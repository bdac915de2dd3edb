/* Finds, reads and caches source files. */
#include "analysis/source_files.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/string.h"

constexpr uint64_t MAX_SOURCE_SIZE_BYTES = 256 * MIB;
constexpr size_t TAB_WIDTH = 8;
constexpr size_t MAX_LINE_LENGTH = 1000;

/* Returns `path` without the first of the comma-separated `base_dirs` that contains it. */
static const char *strip_base_directory(const char *path, const char *base_dirs)
{
	AUTO_FREE char *list = xstrdup(base_dirs ?: "");

	for (char *remaining = list; remaining;) {
		const char *base = strsep(&remaining, ",");

		if (!*base || !string_starts_with(path, base))
			continue;

		const char *suffix = path + strlen(base);
		if (*suffix == '/' || suffix[-1] == '/')
			return suffix;
	}
	return path;
}

/* Tries `path` and then each shorter suffix of it in every search directory, and last `path`
 * itself. */
static int open_source(struct annotation_paths paths, const char *path)
{
	AUTO_FREE char *list = xstrdup(paths.search_dirs ?: "");
	const char *relative_path = strip_base_directory(path, paths.base_dirs);

	for (char *remaining = list; remaining;) {
		const char *directory = strsep(&remaining, ",");

		if (!*directory)
			continue;
		for (const char *suffix = relative_path; suffix && *suffix;
		     suffix = strchr(suffix + 1, '/')) {
			AUTO_FREE char *candidate = xasprintf("%s/%s", directory, suffix);
			int source_fd = file_open_regular(HOST_ROOT_FD, candidate);

			if (source_fd >= 0)
				return source_fd;
		}
	}
	return file_open_regular(HOST_ROOT_FD, path);
}

static void split_lines(struct source_file *file)
{
	char *text = (char *)file->bytes.items, *end = text + file->bytes.count;

	if (string_starts_with(text, UTF8_BYTE_ORDER_MARK))
		text += strlen(UTF8_BYTE_ORDER_MARK);
	while (text < end) {
		char *newline = memchr(text, '\n', end - text) ?: end;
		char *line_end = newline > text && newline[-1] == '\r' ? newline - 1 : newline;

		*line_end = '\0';
		vec_push(&file->lines, text);
		text = newline + 1;
	}
}

/* Fills `file`. Returns the value for `file->errno_value`. */
static int read_source(struct source_file *file, struct annotation_paths paths, const char *path)
{
	AUTO_CLOSE int source_fd = open_source(paths, path);
	struct stat status;

	if (source_fd < 0 || fstat(source_fd, &status))
		return errno;
	file->modification_time = status.st_mtim;
	/* Files in /proc report a size of 0, and reading some of them has side effects. */
	if (!status.st_size)
		return 0;

	struct error *error = file_read_to_end(source_fd, MAX_SOURCE_SIZE_BYTES, &file->bytes);
	if (error) {
		int errno_value = error->errno_value ?: EFBIG;

		error_free(error);
		return errno_value;
	}
	split_lines(file);
	return 0;
}

const struct source_file *source_files_get(struct source_files *files, const char *path)
{
	uint32_t name = string_table_intern(&files->names, path);
	struct source_file *file = map_get_pointer(&files->by_name, name);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->errno_value = read_source(file, files->paths, path);
		map_put_pointer(&files->by_name, name, file);
	}
	return file;
}

void source_files_free(struct source_files *files)
{
	map_foreach(entry, &files->by_name) {
		struct source_file *file = map_entry_get_pointer(entry);

		vec_free(&file->lines);
		vec_free(&file->bytes);
		free(file);
	}
	map_free(&files->by_name);
	string_table_free(&files->names);
}

char *source_file_format_line(const struct source_file *file, uint32_t line)
{
	const char *raw = line && line <= file->lines.count ? file->lines.items[line - 1] : "";
	AUTO_VEC(VEC(char)) text = {};

	for (; *raw && text.count < MAX_LINE_LENGTH; raw++) {
		do
			vec_push(&text, *raw == '\t' ? ' ' : *raw);
		while (*raw == '\t' && text.count % TAB_WIDTH);
	}
	if (*raw)
		vec_append(&text, "...", 3);
	vec_push(&text, '\0');
	return string_make_printable(text.items);
}
