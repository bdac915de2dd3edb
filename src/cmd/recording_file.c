/* Locks, backs up and replaces .sonde output files. */
#include "cmd/recording_file.h"

#include "profile_file/reader.h"

#define BACKUP_SUFFIX ".old"
#define DISPLACED_SUFFIX ".old.displaced"

/* A larger file is assumed to have samples, and is not parsed. */
constexpr size_t MAX_EMPTY_RECORDING_BYTES = 256 * KIB;

/* The result's `st_mode` is 0 if the entry `name` does not exist. */
static struct stat get_entry_status(const struct recording_file *file, const char *name)
{
	struct stat status;

	if (fstatat(file->staged.location.directory_fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return (struct stat){};
	return status;
}

static bool is_recording_without_samples(int fd)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_VEC(byte_vec) bytes = {};
	struct error *warning = nullptr;
	struct error *error =
		file_read_to_end(fd, MAX_EMPTY_RECORDING_BYTES, &bytes)
			?: profile_file_read(bytes.items, bytes.count, profile, &warning);
	bool has_no_samples = !error && !warning && !profile->samples.row_count;

	error_free(error);
	error_free(warning);
	return has_no_samples;
}

/* Returns whether the entry `name` is a nonempty file, other than a recording without samples. */
static bool has_data(const struct recording_file *file, const char *name)
{
	struct stat status = get_entry_status(file, name);

	if (!S_ISREG(status.st_mode) || !status.st_size)
		return false;

	AUTO_CLOSE int fd = openat(file->staged.location.directory_fd, name,
				   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 || !is_recording_without_samples(fd);
}

/* An existing FILE without data does not replace a FILE.old with data, unless it is an input. */
static bool needs_backup(const struct recording_file *file)
{
	const char *name = file->staged.location.name;

	return file->staged.is_staged && get_entry_status(file, name).st_mode &&
	       (file->replaces_input || has_data(file, name) || !has_data(file, file->backup_name));
}

/* Detects before the recording starts that the backup would fail or destroy an input. */
static struct error *check_backup(const struct recording_file *file,
				  const struct output_request *request)
{
	struct stat backup_status = get_entry_status(file, file->backup_name);

	if (file->staged.overwrites_in_place && file->staged.location.status.st_size)
		return error_create("cannot replace %s and keep it as %s: no permission to "
				    "rename it",
				    request->path, file->backup_name);
	if (S_ISDIR(backup_status.st_mode))
		return error_create("cannot replace %s and keep it as %s, which is a directory",
				    request->path, file->backup_name);
	return output_request_check_inputs(request, &backup_status);
}

struct error *recording_file_open(struct recording_file *file, struct output_request request)
{
	struct staged_file_options options = { .is_generated_name = request.is_default_path,
					       .is_private = true };
	const struct file_location *location = &file->staged.location;
	struct stat status;

	*file = (struct recording_file)RECORDING_FILE_INITIALIZER;
	TRY(staged_file_open(&file->staged, AT_FDCWD, request.path, options));
	if (!file->staged.is_staged)
		return fstat(file->staged.fd, &status)
			       ? nullptr
			       : output_request_check_inputs(&request, &status);
	file->backup_name = file_name_append_suffix(location->name, BACKUP_SUFFIX);
	file->displaced_name = file_name_append_suffix(location->name, DISPLACED_SUFFIX);
	if (!file_location_lock_name(location, location->name) ||
	    !file_location_lock_name(location, file->backup_name))
		return error_create("cannot write %s: another sonde is recording into it\n"
				    "Name another file with -o.",
				    request.path);
	file->replaces_input = output_request_find_input(&request, &location->status);
	return needs_backup(file) ? check_backup(file, &request) : nullptr;
}

struct error *recording_file_commit(struct recording_file *file)
{
	const char *backup_names[] = { file->backup_name, nullptr };

	return staged_file_commit(&file->staged, needs_backup(file) ? backup_names : nullptr);
}

struct error *recording_file_commit_early(struct recording_file *file)
{
	const char *backup_names[] = { file->backup_name, file->displaced_name, nullptr };

	if (needs_backup(file) && has_data(file, file->backup_name))
		return staged_file_commit(&file->staged, backup_names);
	return recording_file_commit(file);
}

void recording_file_remove_displaced(const struct recording_file *file)
{
	if (file->displaced_name)
		unlinkat(file->staged.location.directory_fd, file->displaced_name, 0);
}

void recording_file_close(struct recording_file *file)
{
	free(MOVE_POINTER(file->backup_name));
	free(MOVE_POINTER(file->displaced_name));
	staged_file_close(&file->staged);
}
