/* Maps a build id to its entry in perf's build-id cache. */
#include "image/perf_cache.h"

#include "base/file.h"

static char *get_cache_directory(void)
{
	const char *configured_directory = getenv("PERF_BUILDID_DIR");

	return configured_directory ? xstrdup(configured_directory)
				    : xasprintf("%s/.debug", getenv("HOME") ?: "");
}

int perf_cache_open_file(const struct build_id *build_id, const char *file_name)
{
	char hex[BUILD_ID_TEXT_SIZE];

	if (!build_id->size)
		return -1;
	build_id_format(build_id, hex);

	AUTO_FREE char *cache_directory = get_cache_directory();
	AUTO_FREE char *entry_path =
		xasprintf("%s/.build-id/%.2s/%s", cache_directory, hex, hex + 2);
	AUTO_FREE char *file_path = xasprintf("%s/%s", entry_path, file_name);
	int file_fd = file_open_regular(HOST_ROOT_FD, file_path);

	/* An entry is a directory of files. Old versions of perf store the binary as the entry. */
	return file_fd >= 0 ? file_fd : file_open_regular(HOST_ROOT_FD, entry_path);
}
