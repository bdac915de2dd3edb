/* Opens the output streams of commands, and protects their inputs. */
#include "cmd/output_file.h"

#include <errno.h>
#include <stdio_ext.h>

#include "cmd/command.h"
#include "import/load.h"

const char *output_request_find_input(const struct output_request *request,
				      const struct stat *status)
{
	if (!request->input_paths || !S_ISREG(status->st_mode))
		return nullptr;
	vec_foreach(path, request->input_paths) {
		struct stat input_status;
		int result = strcmp(*path, "-") == 0 ? fstat(STDIN_FILENO, &input_status)
						     : stat(*path, &input_status);

		if (result == 0 && file_status_is_same_file(status, &input_status))
			return *path;
	}
	return nullptr;
}

struct error *output_request_check_inputs(const struct output_request *request,
					  const struct stat *status)
{
	const char *input_path = output_request_find_input(request, status);

	if (input_path)
		return error_create("cannot write %s: that would destroy the input, %s",
				    request->path, load_get_display_name(input_path));
	return nullptr;
}

static struct error *check_not_locked(const struct staged_file *staged)
{
	if (staged->is_staged &&
	    file_location_is_name_locked(&staged->location, staged->location.name))
		return error_create("cannot write %s: another sonde is recording into it",
				    staged->path);
	return nullptr;
}

static struct error *open_staged_file(struct staged_file *staged,
				      const struct output_request *request)
{
	struct staged_file_options options = { .is_generated_name = request->is_default_path };

	TRY(staged_file_open(staged, AT_FDCWD, request->path, options));

	struct stat destination = staged->location.status;

	if (staged->location.is_magic_link && fstat(staged->fd, &destination))
		return error_from_errno(errno, "cannot write %s", request->path);
	TRY(output_request_check_inputs(request, &destination));
	return check_not_locked(staged);
}

struct error *output_file_open(struct output_file *file, struct output_request request)
{
	*file = (struct output_file){ .staged = STAGED_FILE_INITIALIZER, .stream = stdout };
	if (strcmp(request.path, "-") == 0)
		return nullptr;
	TRY(open_staged_file(&file->staged, &request));

	AUTO_CLOSE int stream_fd = fcntl(file->staged.fd, F_DUPFD_CLOEXEC, 0);

	file->stream = stream_fd < 0 ? nullptr : fdopen(stream_fd, "w");
	if (!file->stream)
		return error_from_errno(errno, "cannot write %s", request.path);
	stream_fd = -1; /* The stream owns it. */
	file->buffer = xmalloc(OUTPUT_BUFFER_SIZE);
	setvbuf(file->stream, file->buffer, _IOFBF, OUTPUT_BUFFER_SIZE);
	return nullptr;
}

struct error *output_file_open_as_stdout(struct output_file *file, struct output_request request)
{
	*file = (struct output_file){ .staged = STAGED_FILE_INITIALIZER, .stream = stdout };
	if (strcmp(request.path, "-") == 0)
		return nullptr;
	TRY(open_staged_file(&file->staged, &request));
	if (dup2(file->staged.fd, STDOUT_FILENO) < 0)
		return error_from_errno(errno, "cannot write %s", request.path);
	return nullptr;
}

struct error *output_file_commit(struct output_file *file)
{
	/* For the path "-", main() checks standard output. */
	if (file->staged.fd < 0)
		return nullptr;
	if (fflush(file->stream) || ferror(file->stream)) {
		struct error *error = error_from_errno(errno, "cannot write %s", file->staged.path);

		/* Otherwise main() would report the error of a redirected stdout again. */
		__fpurge(file->stream);
		clearerr(file->stream);
		return error;
	}
	TRY(check_not_locked(&file->staged));
	return staged_file_commit(&file->staged, nullptr);
}

void output_file_close(struct output_file *file)
{
	if (file->stream && file->stream != stdout)
		fclose(file->stream);
	file->stream = nullptr;
	free(MOVE_POINTER(file->buffer));
	staged_file_close(&file->staged);
}

struct error *output_file_write_stream(struct output_request request,
				       struct error *(*write)(void *context, FILE *out),
				       void *context)
{
	AUTO(output_file_close) struct output_file file = OUTPUT_FILE_INITIALIZER;

	TRY(output_file_open(&file, request));
	TRY(write(context, file.stream));
	return output_file_commit(&file);
}
