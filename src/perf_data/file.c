/* Opens the inputs of a perf.data recording and drives the record reader over them. */
#include "perf_data/file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/decompress.h"
#include "base/file.h"
#include "perf_data/header.h"
#include "perf_data/records.h"

/* The files of a directory are read round-robin, so that their timestamps advance together. */
constexpr uint64_t READ_QUANTUM_SIZE = MIB;
constexpr uint64_t MAX_BUFFERED_SIZE = 16 * GIB;

/* The records of one file or pipe. */
struct record_input {
	struct cursor bytes;
	struct record_stream stream;
	bool is_finished;
};

struct read_state {
	struct record_reader reader;
	VEC(struct record_input) inputs;
	struct error *warning;
};

bool perf_data_has_magic(const void *head, size_t size)
{
	return size >= sizeof(uint64_t) && (bytes_load_u64(head, false) == PERF_DATA_MAGIC ||
					    bytes_load_u64(head, true) == PERF_DATA_MAGIC);
}

static void save_first_warning(struct read_state *state, struct error *warning)
{
	if (state->warning)
		error_free(warning);
	else
		state->warning = warning;
}

static struct error *create_missing_header_error(void)
{
	return error_create(
		"expected a perf.data header of at least %zu bytes that starts with PERFILE2",
		PIPE_HEADER_SIZE);
}

static struct error *map_file(struct read_state *state, int fd, struct cursor *ret)
{
	struct mapped_file file;

	TRY(file_map(fd, &file));
	vec_push(&state->reader.mapped_files, file);
	*ret = cursor_create(file.bytes, file.size, state->reader.header->needs_byte_swap);
	return nullptr;
}

static struct error *add_main_input(struct read_state *state, int fd)
{
	struct perf_data_header *header = state->reader.header;
	struct cursor file, records;

	TRY(map_file(state, fd, &file));
	if (file.size < PIPE_HEADER_SIZE || !perf_data_has_magic(file.data, file.size))
		return create_missing_header_error();
	header->needs_byte_swap = bytes_load_u64(file.data, false) != PERF_DATA_MAGIC;
	file.needs_byte_swap = header->needs_byte_swap;
	if (bytes_load_u64(file.data + sizeof(uint64_t), file.needs_byte_swap) == PIPE_HEADER_SIZE)
		records = cursor_create(file.data + PIPE_HEADER_SIZE, file.size - PIPE_HEADER_SIZE,
					file.needs_byte_swap);
	else
		TRY(perf_data_header_read_file(header, file, &records, &state->warning));
	vec_push(&state->inputs,
		 (struct record_input){ .bytes = records,
					.stream.file_offset = records.data - file.data });
	return nullptr;
}

/* Opens the file `name` of a directory, with or without a compressor's suffix, like open(). */
static int open_member(int directory_fd, const char *name)
{
	for (size_t index = 0; index < ARRAY_SIZE(COMPRESSION_SUFFIXES); index++) {
		AUTO_FREE char *file_name = xasprintf("%s%s", name, COMPRESSION_SUFFIXES[index]);
		int fd = file_open_regular(directory_fd, file_name);

		if (fd >= 0 || errno != ENOENT)
			return fd;
	}
	return -1;
}

bool perf_data_is_recording_directory(int directory_fd)
{
	AUTO_CLOSE int main_fd = open_member(directory_fd, "data");

	return main_fd >= 0 || errno != ENOENT;
}

/* Replaces `*fd`, a file of a directory, with its content if it is compressed. */
static struct error *decompress_member(struct read_state *state, int *fd)
{
	uint8_t magic[sizeof(uint32_t)];
	struct decompressed_file content;

	if (pread(*fd, magic, sizeof(magic), 0) != sizeof(magic) ||
	    !decompress_has_magic(magic, sizeof(magic))) {
		state->reader.compressed_file_size += MAX(lseek(*fd, 0, SEEK_END), 0);
		return nullptr;
	}
	TRY(decompress_file(*fd, &(byte_vec){}, nullptr, &content));
	close(*fd);
	*fd = content.fd;
	state->reader.compressed_file_size += content.compressed_size;
	save_first_warning(state, content.warning);
	return nullptr;
}

static struct error *add_directory(struct read_state *state, int directory_fd)
{
	AUTO_CLOSE int main_fd = open_member(directory_fd, "data");

	if (main_fd < 0)
		return error_from_errno(errno, "cannot open the file named data, which a `perf "
					       "record --threads` directory must contain");
	TRY(decompress_member(state, &main_fd));

	struct error *decompression_warning = MOVE_POINTER(state->warning);
	struct error *error = add_main_input(state, main_fd);

	save_first_warning(state, decompression_warning);
	TRY(error);
	state->reader.header->is_directory = true;
	for (unsigned file_index = 0;; file_index++) {
		AUTO_FREE char *name = xasprintf("data.%u", file_index);
		AUTO_CLOSE int fd = open_member(directory_fd, name);
		struct record_input input = {};

		if (fd < 0)
			return errno == ENOENT ? nullptr
					       : error_from_errno(errno, "cannot open %s", name);
		TRY(error_wrap(decompress_member(state, &fd) ?: map_file(state, fd, &input.bytes),
			       "%s", name));
		vec_push(&state->inputs, input);
	}
}

/* Copies file-mode data from a pipe to memory, because its feature sections follow its records. */
static struct error *add_buffered_input(struct read_state *state, struct perf_data_source source)
{
	AUTO_CLOSE int memory_fd = memfd_create("perf.data", MFD_CLOEXEC);
	AUTO_FREE char *buffer = xmalloc(MIB);
	uint64_t total_size = 0;

	TRY(file_write_all(memory_fd, source.head, source.head_size));
	for (;;) {
		ssize_t read_size = TEMP_FAILURE_RETRY(read(source.fd, buffer, MIB));

		if (read_size == 0)
			break;
		if (read_size < 0)
			return error_from_errno(errno, "cannot read");
		total_size += read_size;
		if (total_size > MAX_BUFFERED_SIZE)
			return error_create("cannot buffer more than 16 GiB from a pipe; specify "
					    "the file, or record with `perf record -o -`");
		TRY(file_write_all(memory_fd, buffer, read_size));
	}
	return add_main_input(state, memory_fd);
}

static struct error *read_pipe(struct read_state *state, struct perf_data_source source)
{
	struct perf_data_header *header = state->reader.header;

	if (source.head_size < PIPE_HEADER_SIZE)
		return create_missing_header_error();
	header->needs_byte_swap = bytes_load_u64(source.head, false) != PERF_DATA_MAGIC;
	if (bytes_load_u64((const char *)source.head + sizeof(uint64_t), header->needs_byte_swap) !=
	    PIPE_HEADER_SIZE)
		return add_buffered_input(state, source);

	source.head = (const char *)source.head + PIPE_HEADER_SIZE;
	source.head_size -= PIPE_HEADER_SIZE;
	vec_push(&state->inputs, (struct record_input){ .stream.file_offset = PIPE_HEADER_SIZE,
							.is_finished = true });
	save_first_warning(state, record_reader_read_pipe(&state->reader,
							  &state->inputs.items->stream, source));
	return nullptr;
}

/* Parses about READ_QUANTUM_SIZE bytes of `input`, and marks it finished at its end or an error. */
static struct error *read_quantum(struct read_state *state, struct record_input *input)
{
	size_t start_offset = input->bytes.offset;
	struct error *error = record_reader_parse(&state->reader, &input->stream, &input->bytes,
						  READ_QUANTUM_SIZE);

	input->is_finished = error || input->bytes.offset == start_offset;
	if (error || !input->is_finished)
		return error;
	return record_stream_check_end(&input->stream, cursor_get_remaining(&input->bytes));
}

static void read_inputs(struct read_state *state)
{
	for (bool has_active_input = true; has_active_input;) {
		has_active_input = false;
		vec_foreach(input, &state->inputs) {
			if (input->is_finished)
				continue;
			save_first_warning(state, read_quantum(state, input));
			has_active_input = true;
		}
	}
}

static struct error *add_inputs(struct read_state *state, struct perf_data_source source)
{
	struct stat status;

	if (fstat(source.fd, &status))
		return error_from_errno(errno, "cannot read");
	if (S_ISDIR(status.st_mode))
		return add_directory(state, source.fd);
	if (!S_ISREG(status.st_mode))
		return read_pipe(state, source);
	TRY(add_main_input(state, source.fd));
	if (state->reader.header->is_directory)
		return error_create("this is one file of a `perf record --threads` directory; "
				    "specify the directory");
	return nullptr;
}

struct error *perf_data_read(struct perf_data_source source, struct perf_data_header *header,
			     struct perf_data_handler handler, struct error **ret_warning)
{
	struct read_state state = { .reader = { .header = header,
						.handler = handler,
						.compressed_file_size = source.compressed_size } };
	struct error *error = add_inputs(&state, source);

	if (!error)
		read_inputs(&state);
	record_reader_flush(&state.reader);
	if (!error)
		error = MOVE_POINTER(state.reader.limit_error);
	if (!error && !header->events.count)
		error = MOVE_POINTER(state.warning)
				?: error_create("the perf.data header describes no events");

	vec_foreach(input, &state.inputs)
		record_stream_free(&input->stream);
	vec_free(&state.inputs);
	record_reader_free(&state.reader);
	if (error)
		error_free(MOVE_POINTER(state.warning));
	*ret_warning = state.warning;
	return error;
}
