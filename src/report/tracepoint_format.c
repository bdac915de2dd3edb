/* Formats raw tracepoint records with libtraceevent, in a child process. */
#include "report/tracepoint_format.h"

#include <errno.h>
#include <event-parse.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cursor.h"
#include "base/file.h"

constexpr unsigned TIMEOUT_S = 5;
constexpr int RECORDS_PER_ALARM = 1024;

struct formatter {
	struct tep_handle *formats;
	struct trace_seq text;
	/*
	 * libtraceevent does not validate a string's 16-bit offset and length, so this buffer
	 * covers every byte that they can address.
	 */
	uint8_t padded_record[2 * 65536 + 8];
};

static void read_system_formats(struct tep_handle *formats, struct cursor *cursor,
				const char *system)
{
	for (uint32_t count = cursor_read_u32(cursor); count && !cursor->has_failed; count--) {
		struct cursor format = cursor_read_slice(cursor, cursor_read_u64(cursor));

		if (format.size)
			tep_parse_event(formats, (const char *)format.data, format.size, system);
	}
}

/* Registers the kernel's constant strings, which some fields point to. */
static void read_constant_strings(struct tep_handle *formats, struct cursor list)
{
	AUTO_FREE char *text = xstrndup(list.size ? (const char *)list.data : "", list.size);

	tep_parse_printk_formats(formats, text);
}

/* Parses tracing data, whose layout is that of trace-cmd.dat version 6. */
static void read_formats(struct tep_handle *formats, struct cursor cursor)
{
	cursor_read_string(&cursor); /* the magic and a version */

	bool is_big_endian = cursor_read_u8(&cursor);

	cursor.needs_byte_swap = is_big_endian != HOST_IS_BIG_ENDIAN;
	tep_set_file_bigendian(formats, is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(formats, cursor_read_u8(&cursor));
	cursor_read_u32(&cursor); /* the page size */
	for (int ring_header = 0; ring_header < 2; ring_header++) {
		cursor_read_string(&cursor);
		cursor_read_bytes(&cursor, cursor_read_u64(&cursor));
	}
	read_system_formats(formats, &cursor, "ftrace");
	for (uint32_t system_count = cursor_read_u32(&cursor); system_count && !cursor.has_failed;
	     system_count--)
		read_system_formats(formats, &cursor, cursor_read_string(&cursor));
	cursor_read_bytes(&cursor,
			  cursor_read_u32(&cursor)); /* kallsyms, which perf leaves empty */
	read_constant_strings(formats, cursor_read_slice(&cursor, cursor_read_u32(&cursor)));
}

static struct formatter *create_formatter(const byte_vec *tracing_data)
{
	struct formatter *formatter = xcalloc(1, sizeof(*formatter));

	tep_set_loglevel(TEP_LOG_NONE);
	formatter->formats = check_allocation(tep_alloc());
	trace_seq_init(&formatter->text);
	read_formats(formatter->formats,
		     cursor_create(tracing_data->items, tracing_data->count, false));
	return formatter;
}

static bool are_fields_in_bounds(const struct tep_format_field *field, size_t size)
{
	for (; field; field = field->next)
		if (field->offset < 0 || field->size < 0 ||
		    (size_t)field->offset + field->size > size)
			return false;
	return true;
}

static const char *format_record(struct formatter *formatter, const void *raw, size_t size)
{
	memcpy(formatter->padded_record, raw, size);

	struct tep_record record = { .data = formatter->padded_record, .size = (int)size };
	const struct tep_event *first_event = tep_get_first_event(formatter->formats);
	const struct tep_event *event =
		first_event && are_fields_in_bounds(first_event->format.common_fields, size)
			? tep_find_event_by_record(formatter->formats, &record)
			: nullptr;

	if (!event || !are_fields_in_bounds(event->format.fields, size))
		return "[no format fits]";
	trace_seq_reset(&formatter->text);
	tep_print_event(formatter->formats, &formatter->text, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&formatter->text);
	return formatter->text.buffer;
}

[[noreturn]] static void run_formatter(const byte_vec *tracing_data,
				       const struct string_table *records, int output_fd)
{
	FILE *out = check_allocation(fdopen(output_fd, "w"));

	prctl(PR_SET_DUMPABLE, 0);
	close(STDERR_FILENO);
	alarm(TIMEOUT_S);

	struct formatter *formatter = create_formatter(tracing_data);
	vec_foreach(record, &records->entries) {
		if ((record - records->entries.items) % RECORDS_PER_ALARM == 0)
			alarm(TIMEOUT_S);
		fputs_unlocked(format_record(formatter, record->text, record->length), out);
		fputc_unlocked('\0', out);
	}
	_exit(fclose(out));
}

/* One corrupt byte in a format can crash libtraceevent, so the library runs in a child process. */
byte_vec tracepoint_format_records(const byte_vec *tracing_data, const struct string_table *records)
{
	byte_vec texts = {};
	int pipe_fds[2];

	if (pipe2(pipe_fds, O_CLOEXEC))
		return texts;

	pid_t child_pid = fork();
	if (!child_pid)
		run_formatter(tracing_data, records, pipe_fds[1]);
	close(pipe_fds[1]);
	error_free(file_read_to_end(pipe_fds[0], SIZE_MAX, &texts));
	close(pipe_fds[0]);
	if (child_pid > 0)
		TEMP_FAILURE_RETRY(waitpid(child_pid, nullptr, 0));
	while (texts.count && *vec_get_last(&texts))
		texts.count--;
	return texts;
}
