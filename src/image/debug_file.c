/* Searches for a debug file by build id, by link name, in --debug-dir and with debuginfod. */
#include "image/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#include "base/file.h"
#include "base/string.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

/*
 * The file to find. A candidate is verified by the build id if there is one, else by the CRC of the
 * debug link, else by the content id.
 */
struct debug_query {
	const struct image *image;
	const struct build_id *build_id;
	/* The file name in .gnu_debuglink or .gnu_debugaltlink, or nullptr. */
	const char *link_name;
	const struct content_id *content_id; /* nullptr for a dwz file */
	bool has_debuglink;
	GElf_Word debuglink_crc;
	/* The image contains DWARF, so a download from debuginfod is not worthwhile. */
	bool has_embedded_dwarf;
};

static bool matches_debuglink(const struct debug_query *query, Elf *debug_elf, int debug_fd)
{
	size_t size_bytes;
	const char *bytes = elf_rawfile(debug_elf, &size_bytes);
	/* A link that was added after the recording may lead to the symbols of another build. */
	bool is_new_link = content_id_is_known(query->content_id) &&
			   query->content_id->debuglink_crc != query->debuglink_crc;

	return bytes && libdeflate_crc32(0, bytes, size_bytes) == query->debuglink_crc &&
	       (!is_new_link || content_id_matches_debug_file(query->content_id, debug_fd));
}

static bool matches_query(const struct debug_query *query, int candidate_fd)
{
	AUTO_ELF Elf *elf = elf_open(candidate_fd);
	const struct stat *image_status = &query->image->elf.stat_at_open;
	struct stat status;

	if (!elf || fstat(candidate_fd, &status) != 0)
		return false;
	/* A debug link often has the same name as the stripped file, which is not a candidate. */
	if (status.st_dev == image_status->st_dev && status.st_ino == image_status->st_ino)
		return false;
	if (query->build_id->size) {
		struct build_id candidate_id = elf_read_build_id(elf);

		return build_id_matches(query->build_id, &candidate_id);
	}
	if (query->has_debuglink)
		return matches_debuglink(query, elf, candidate_fd);
	return query->content_id && image_matches_file(query->image, candidate_fd);
}

/* Takes ownership of `candidate_fd`. Returns it if it matches `query`, and otherwise -1. */
static int verify_candidate(const struct debug_query *query, int candidate_fd)
{
	if (!matches_query(query, candidate_fd))
		close_and_reset_fd(&candidate_fd);
	return candidate_fd;
}

static int open_in_root(const struct debug_query *query, int root_fd, const char *path)
{
	return verify_candidate(query, file_open_regular(root_fd, path));
}

static int open_in_image_or_host_root(const struct debug_query *query, const char *path)
{
	int root_fd = query->image->root_fd;
	int debug_fd = open_in_root(query, root_fd, path);

	if (debug_fd < 0 && root_fd != HOST_ROOT_FD)
		debug_fd = open_in_root(query, HOST_ROOT_FD, path);
	return debug_fd;
}

/* Returns the length of the directory part of `path`, including the final slash. */
static int get_directory_length(const char *path)
{
	return path_get_basename(path) - path;
}

char *debug_file_get_path(const struct build_id *build_id)
{
	char hex[BUILD_ID_TEXT_SIZE];

	build_id_format(build_id, hex);
	return xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex, hex + 2);
}

char *debug_file_get_install_path(const struct image *image, Elf *elf)
{
	if (image->build_id.size)
		return debug_file_get_path(&image->build_id);

	GElf_Word crc;
	const char *link_name = dwelf_elf_gnu_debuglink(elf, &crc);

	if (!link_name)
		return nullptr;
	if (link_name[0] == '/')
		return xstrdup(link_name);
	return xasprintf(DEBUG_DIRECTORY "%.*s%s", get_directory_length(image->path), image->path,
			 link_name);
}

static int open_by_build_id(const struct debug_query *query)
{
	if (!query->build_id->size)
		return -1;

	AUTO_FREE char *path = debug_file_get_path(query->build_id);

	return open_in_image_or_host_root(query, path);
}

static int open_by_link_name(const struct debug_query *query)
{
	/* Each candidate is: prefix, the image's directory, subdirectory, the link name. */
	static const struct {
		const char *prefix, *subdirectory;
	} candidates[] = { { "", "" }, { "", ".debug/" }, { DEBUG_DIRECTORY "/", "" } };
	const struct image *image = query->image;
	int debug_fd = -1;

	if (query->link_name[0] == '/')
		return open_in_image_or_host_root(query, query->link_name);
	for (size_t i = 0; i < ARRAY_SIZE(candidates) && debug_fd < 0; i++) {
		AUTO_FREE char *path = xasprintf("%s%.*s%s%s", candidates[i].prefix,
						 get_directory_length(image->path), image->path,
						 candidates[i].subdirectory, query->link_name);

		debug_fd = open_in_root(query, image->root_fd, path);
	}
	return debug_fd;
}

static int open_in_directory(const struct debug_query *query, const char *directory)
{
	const char *image_name = path_get_basename(query->image->path);
	AUTO_FREE char *standard_path =
		query->build_id->size ? debug_file_get_path(query->build_id) : nullptr;
	AUTO_FREE char *suffixed_name = xasprintf("%s.debug", image_name);
	const char *const relative_paths[] = {
		standard_path ? standard_path + strlen(DEBUG_DIRECTORY "/") : "",
		suffixed_name,
		image_name,
		path_get_basename(query->link_name ?: ""),
	};
	int debug_fd = -1;

	for (size_t i = 0; i < ARRAY_SIZE(relative_paths) && debug_fd < 0; i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", directory, relative_paths[i]);

		debug_fd = open_in_root(query, HOST_ROOT_FD, path);
	}
	return debug_fd;
}

static int fetch_from_debuginfod(const struct debug_query *query,
				 struct debuginfod_session *debuginfod)
{
	int candidate_fd = debuginfod_session_fetch(debuginfod, DEBUGINFOD_ARTIFACT_DEBUG_FILE,
						    query->build_id, query->image->path);

	return verify_candidate(query, candidate_fd);
}

static int find_debug_file(const struct debug_query *query)
{
	const struct debug_search *search = query->image->debug_search;
	int debug_fd = open_by_build_id(query);

	if (debug_fd < 0 && query->link_name)
		debug_fd = open_by_link_name(query);
	if (debug_fd < 0 && search && search->directory)
		debug_fd = open_in_directory(query, search->directory);
	if (debug_fd < 0 && search && !query->has_embedded_dwarf)
		debug_fd = fetch_from_debuginfod(query, search->debuginfod);
	return debug_fd;
}

int debug_file_open(const struct image *image, Elf *elf)
{
	struct debug_query query = {
		.image = image,
		.build_id = &image->build_id,
		.content_id = &image->content_id,
		.has_embedded_dwarf = elf_has_dwarf(elf),
	};

	query.link_name = dwelf_elf_gnu_debuglink(elf, &query.debuglink_crc);
	query.has_debuglink = query.link_name != nullptr;
	return find_debug_file(&query);
}

int debug_file_open_alt(const struct image *image, const char *path,
			const struct build_id *build_id)
{
	const struct debug_query query = { .image = image,
					   .build_id = build_id,
					   .link_name = path };

	return find_debug_file(&query);
}
