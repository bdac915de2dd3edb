/* Copies a recording and the files that it refers to into an archive directory. */
#include "export/archive.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/log.h"
#include "export/archive_directory.h"
#include "image/binary_table.h"
#include "image/debug_file.h"
#include "profile_file/reader.h"

struct archive {
	struct archive_directory directory;
	struct binary_table binaries;
	struct archive_counts counts;
	bool is_perf_data;
};

static struct error *omit_file(struct archive *archive, const char *path, const char *reason)
{
	log_warning("omitted %s, which %s", path, reason);
	archive->counts.omitted_count++;
	return nullptr;
}

static struct error *add_debug_file(struct archive *archive, int debug_fd, const char *path)
{
	if (debug_fd < 0)
		return nullptr;
	if (strstr(path, "/../"))
		return omit_file(archive, path, "has '..' in its path");

	AUTO_CLOSE int existing_fd = file_open_regular(archive->directory.fd, path);

	if (existing_fd >= 0)
		return nullptr;
	archive->counts.debug_file_count++;
	return archive_directory_add_file(&archive->directory, debug_fd, path);
}

static struct error *add_debug_files(struct archive *archive, const struct image *image)
{
	AUTO_ELF Elf *elf = elf_open(image->fd);
	AUTO_CLOSE int debug_fd = debug_file_open(image, elf);
	AUTO_ELF Elf *debug_elf = elf_open(debug_fd);

	struct debugaltlink alt_link = elf_read_debugaltlink(debug_elf ?: elf);
	AUTO_CLOSE int alt_fd =
		alt_link.id.size ? debug_file_open_alt(image, alt_link.path, &alt_link.id) : -1;

	AUTO_FREE char *debug_path = debug_file_get_install_path(image, elf);
	AUTO_FREE char *alt_path = alt_link.id.size ? debug_file_get_path(&alt_link.id) : nullptr;

	TRY(add_debug_file(archive, debug_fd, debug_path));
	return add_debug_file(archive, alt_fd, alt_path);
}

/*
 * perf.data holds no content ids, so its reader finds an archived file without a build id by path
 * alone. That is wrong if two builds were mapped from the path of `image`.
 */
static bool has_ambiguous_path(const struct profile *profile, const struct profile_image *image)
{
	vec_foreach(other, &profile->images) {
		bool have_build_ids = image->build_id.size && other->build_id.size;
		bool is_same_content = content_id_is_known(&image->content_id) &&
				       content_id_equals(&image->content_id, &other->content_id);

		if (other != image && strcmp(other->path, image->path) == 0 && !have_build_ids &&
		    !is_same_content)
			return true;
	}
	return false;
}

static struct error *add_binary(struct archive *archive, uint32_t image_id)
{
	const struct profile *profile = archive->binaries.profile;
	const char *path = profile->images.items[image_id].path;
	const struct image *image = binary_table_find_image(&archive->binaries, image_id);

	if (!image)
		return omit_file(archive, path,
				 binary_table_get_failure_reason(&archive->binaries, image_id));
	if (profile->images.items[image_id].is_identity_assumed)
		return omit_file(archive, path, "has no build id or inode in the recording");
	if (strstr(path, "/../"))
		return omit_file(archive, path, "has '..' in its path");
	if (archive->is_perf_data && has_ambiguous_path(profile, &profile->images.items[image_id]))
		return omit_file(archive, path, "was rebuilt during the recording");

	AUTO_CLOSE int existing_fd = file_open_regular(archive->directory.fd, path);
	if (existing_fd >= 0 && image_matches_file(image, existing_fd))
		return nullptr;
	if (existing_fd >= 0)
		return omit_file(archive, path, "shares its path with another file");
	TRY(archive_directory_add_file(&archive->directory, image->fd, path));
	archive->counts.binary_count++;
	return add_debug_files(archive, image);
}

static struct error *populate_archive(struct archive *archive, int recording_fd)
{
	const struct profile *profile = archive->binaries.profile;
	char magic[8];
	ssize_t size = pread(recording_fd, magic, sizeof(magic), 0);
	bool is_sonde_file = profile_file_has_magic(magic, MAX(size, 0));

	archive->is_perf_data = !is_sonde_file;
	vec_foreach(image, &profile->images) {
		if (image->kind == IMAGE_ELF && image->path[0] == '/')
			TRY(add_binary(archive, image - profile->images.items));
	}
	/* The recording is last, so that the archive of a killed process is visibly incomplete. */
	return archive_directory_add_file(&archive->directory, recording_fd,
					  is_sonde_file ? DEFAULT_PROFILE_PATH : "perf.data");
}

struct error *archive_write(const char *directory_path, bool is_default_path, int recording_fd,
			    const struct profile *profile, struct binary_paths paths,
			    struct archive_counts *ret)
{
	struct archive archive = { .binaries = binary_table_create(profile, paths) };
	struct error *error =
		archive_directory_open(&archive.directory, directory_path, is_default_path);

	if (!error)
		error = populate_archive(&archive, recording_fd);
	archive.directory.is_committed = !error;
	*ret = archive.counts;
	binary_table_free(&archive.binaries);
	archive_directory_close(&archive.directory);
	return error_wrap(error, "%s", directory_path);
}
