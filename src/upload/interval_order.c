/* Reads and updates the order file of a spool directory. */
#include "upload/interval_order.h"

#include "base/staged_file.h"
#include "base/string.h"

#define ORDER_FILE_NAME ".order"

/* Returns the text of the order file, or nullptr if it is unreadable. The caller frees it. */
static char *read_order_file(int directory_fd)
{
	AUTO_CLOSE int order_fd = openat(directory_fd, ORDER_FILE_NAME,
					 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_VEC(byte_vec) bytes = {};

	if (order_fd < 0)
		return nullptr;

	struct error *error = file_read_to_end(order_fd, GIB, &bytes);
	char *text = error ? nullptr : (char *)MOVE_POINTER(bytes.items);

	error_free(error);
	return text;
}

static struct error *write_order_file(int directory_fd, const string_vec *names)
{
	AUTO(staged_file_close) struct staged_file file = STAGED_FILE_INITIALIZER;
	struct staged_file_options options = { .is_generated_name = true, .is_private = true };
	AUTO_VEC(byte_vec) text = {};

	vec_foreach(name, names)
		string_append_format(&text, "%s\n", *name);
	TRY(staged_file_open(&file, directory_fd, ORDER_FILE_NAME, options));
	TRY(error_wrap(file_write_all(file.fd, text.items, text.count), ORDER_FILE_NAME));
	return staged_file_commit(&file, nullptr);
}

static int compare_name_with_item(const void *name, const void *item)
{
	return strcmp(name, *(char *const *)item);
}

/* Sorts `names` by the lines of `order_text`, which it modifies. Returns the number listed. */
static size_t sort_by_order_text(char *order_text, string_vec *names)
{
	if (!order_text || !names->count)
		return 0;

	AUTO_FREE bool *is_listed = xcalloc(names->count, sizeof(bool));
	string_vec sorted_names = {};

	while (order_text) {
		char **item = bsearch(strsep(&order_text, "\n"), names->items, names->count,
				      sizeof(*names->items), compare_name_with_item);

		if (item && !is_listed[item - names->items]) {
			is_listed[item - names->items] = true;
			vec_push(&sorted_names, *item);
		}
	}

	size_t listed_count = sorted_names.count;

	for (size_t index = 0; index < names->count; index++) {
		if (!is_listed[index])
			vec_push(&sorted_names, names->items[index]);
	}
	vec_free(names);
	*names = sorted_names;
	return listed_count;
}

void interval_order_sort(int directory_fd, string_vec *names)
{
	AUTO_FREE char *order_text = read_order_file(directory_fd);

	sort_by_order_text(order_text, names);
}

struct error *interval_order_append(int directory_fd, string_vec *existing_names,
				    const char *new_name)
{
	AUTO_FREE char *order_text = read_order_file(directory_fd);
	/* After a step, the new name may equal that of a listed interval which was removed. */
	bool is_new_name_listed = order_text && strstr(order_text, new_name);
	size_t listed_count = sort_by_order_text(order_text, existing_names);
	bool precedes_unlisted_name = listed_count < existing_names->count &&
				      strcmp(new_name, *vec_get_last(existing_names)) < 0;

	if (is_new_name_listed || precedes_unlisted_name)
		return write_order_file(directory_fd, existing_names);
	if (order_text && !listed_count)
		unlinkat(directory_fd, ORDER_FILE_NAME, 0);
	return nullptr;
}
